// The exam page starts here: it wires the controls to their actions, and follows the server.

import { act, brightenBy } from "./exam/actions.js";
import { hasUnissuedComment } from "./exam/comments.js";
import { byId, input, select } from "./exam/dom.js";
import { fetchList, follow } from "./exam/following.js";
import { unsavedForms, watchForms } from "./exam/forms.js";
import { watchGestures } from "./exam/gestures.js";
import { watchKeys } from "./exam/keys.js";
import { goToFrame } from "./exam/moving.js";
import { saveNudges } from "./exam/nudging.js";
import { addControls } from "./exam/panels/controls.js";
import { firstRowWanted } from "./exam/panels/list.js";
import { render } from "./exam/render.js";
import { setChart } from "./exam/reports.js";
import { drawWith, state, update } from "./exam/state.js";
import { setScale } from "./exam/tools.js";
import { vocabulary } from "./exam/vocabulary.js";

const MAY_BE_CLICKED_TWICE = ["zoomIn", "zoomOut", "nextExam", "previousExam", "undo", "nextPane"];

/** @param {MouseEvent} event */
function click({ target, detail: clicks }) {
  const button = target instanceof Element ? target.closest("button") : null;
  const action = button?.dataset.action;
  if (!button || !action) return;
  if (clicks > 0) button.blur(); // After a real click, Enter should not press it again.
  if (clicks <= 1 || MAY_BE_CLICKED_TWICE.includes(action)) act(action, { ...button.dataset });
}

/** @param {{search: string} | {onlyLeft: boolean}} filter */
function filterList(filter) {
  byId("list").scrollTop = 0;
  update(filter);
  fetchList();
}

function watchList() {
  const search = input("search");
  const onlyLeft = input("only-left");
  search.addEventListener("input", () => filterList({ search: search.value }));
  onlyLeft.addEventListener("change", () => filterList({ onlyLeft: onlyLeft.checked }));
  search.addEventListener("keydown", async ({ key }) => {
    if (key !== "Enter") return;
    await fetchList();
    if (state.list?.found === 1) act("openExam", { exam: state.list.exams[0].id });
  });
  let firstAskedFor = 0;
  byId("list").addEventListener("scroll", () => {
    if (firstRowWanted() !== firstAskedFor) fetchList();
    firstAskedFor = firstRowWanted();
  });
}

function watchSliders() {
  const slider = input("frame");
  let wantedFrame = 0;
  slider.addEventListener("input", () => {
    wantedFrame = slider.valueAsNumber;
    saveNudges();
    goToFrame(() => wantedFrame);
  });
  input("brightness").addEventListener("input", () => brightenBy());
}

function watchChart() {
  const chart = select("chart");
  chart.append(...vocabulary.charts.map((name) => new Option(name, name)));
  chart.value = state.chart;
  let isByPointer = false;
  for (const type of ["pointerdown", "keydown"]) {
    chart.addEventListener(type, () => {
      isByPointer = type === "pointerdown";
    });
  }
  chart.addEventListener("change", () => {
    if (isByPointer) chart.blur(); // Or the next key would choose a chart by its first letter.
    setChart(chart.value);
  });
}

/** @param {BeforeUnloadEvent} event */
function warnOfLoss(event) {
  saveNudges();
  const isSaving = state.saving.length > 0 || state.status === "Saving…";
  if (state.exam && (isSaving || unsavedForms() || hasUnissuedComment())) event.preventDefault();
}

let listedFor = "";

/** The list follows each save, and each change of exam, without waiting for the next poll. */
function renderAndList() {
  render();
  const shown = state.exam ? `${state.exam.id} ${state.exam.stamp}` : "";
  if (shown !== listedFor) fetchList();
  listedFor = shown;
}

addControls();
watchForms();
watchGestures();
watchKeys();
watchList();
watchSliders();
watchChart();
document.addEventListener("click", click);
window.addEventListener("beforeunload", warnOfLoss);
byId("scale").addEventListener("submit", (event) => {
  event.preventDefault();
  setScale();
});
drawWith(renderAndList);
follow();
