// Wires buttons and keys to actions, and keeps up with the measuring and with other tabs.

import * as api from "./api.js";
import { byId, element } from "./dom.js";
import * as editing from "./editing.js";
import { abandonDrag, isTouching } from "./gestures.js";
import * as moving from "./moving.js";
import { render } from "./render.js";
import { drawWith, findingInSight, state, update } from "./state.js";
import { adopt, examPath, inTurn } from "./turns.js";
import { fit, panBy, zoomBy } from "./viewer.js";

const PAN_PX = 40;
const POLL_MS = 800;
// A small folder is measured within this time, so its most doubtful exam is the first shown.
const FIRST_EXAM_WAIT_MS = 600;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEYS = {
  j: "next", k: "previous", n: "nextExam", b: "previousExam", a: "accept", x: "reject", c: "choose", d: "draw", o: "drawOuter",
  s: "scale", u: "undo", r: "reset", h: "nextHandle", m: "measureHere", p: "nextPane", Enter: "confirm", Escape: "cancel", "/": "search",
  "?": "help", "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "fit", "[": "darker", "]": "brighter", ",": "earlier", ".": "later",
};
const MAY_REPEAT = ["next", "previous", "zoomIn", "zoomOut", "darker", "brighter", "earlier", "later"];
const PLANES = Object.keys(api.vocabulary.planes);

function setBrightness(value) {
  byId("brightness").value = value;
  byId("image").style.filter = `brightness(${byId("brightness").value})`;
}

const actions = {
  next: () => moving.stepFinding(1),
  previous: () => moving.stepFinding(-1),
  nextExam: () => moving.stepExam(1),
  previousExam: () => moving.stepExam(-1),
  nextPane: () => moving.goToPane((pane) => pane + 1),
  earlier: () => moving.goToFrame((frame) => frame - 1),
  later: () => moving.goToFrame((frame) => frame + 1),
  accept: () => editing.decide("Accept"),
  reject: () => editing.decide("Reject"),
  reset: () => findingInSight() && editing.change({ kind: "Reset" }),
  choose: () => findingInSight() && editing.change({ kind: "Choose", is_chosen: !findingInSight().chosen }),
  draw: () => editing.startDrawing(false),
  drawOuter: () => editing.startDrawing(true),
  scale: editing.startScale,
  measureHere: () => findingInSight() || editing.measure(),
  confirm: () => (state.tool?.kind === "scale" ? byId("scale-mm").focus() : editing.confirmTool()),
  cancel: editing.cancel,
  undo: editing.undo,
  nextHandle: editing.pickNextHandle,
  others: () => update({ showsOthers: !state.showsOthers }),
  dismiss: () => update({ warning: "" }),
  exams: () => document.body.classList.toggle("listing"),
  search: () => byId("search").focus(),
  zoomIn: () => zoomBy(1.25),
  zoomOut: () => zoomBy(0.8),
  fit,
  darker: () => setBrightness(byId("brightness").valueAsNumber - 0.1),
  brighter: () => setBrightness(byId("brightness").valueAsNumber + 0.1),
  help: () => byId("help").showModal(),
};

let wantsHandle = false;

function arrow([dx, dy], isShifted) {
  const stride = isShifted ? 10 : 1;
  if (state.picked || (wantsHandle && state.waiting)) return editing.nudge(dx * stride, dy * stride);
  if (isShifted) return panBy(-dx * PAN_PX, -dy * PAN_PX);
  return dy ? moving.stepFinding(dy) : moving.goToFrame((frame) => frame + dx);
}

function stepFor({ key, ctrlKey, metaKey, altKey, shiftKey, repeat }) {
  if (ctrlKey || metaKey || altKey) return key === "z" && !repeat && actions.undo;
  if (key in ARROWS) return () => arrow(ARROWS[key], shiftKey);
  const [plane, name] = [PLANES[key - 1], KEYS[key] ?? KEYS[key.toLowerCase()]];
  if (name) wantsHandle = name === "nextHandle";
  if (repeat && !MAY_REPEAT.includes(name)) return null;
  return plane ? () => editing.measure(plane) : actions[name];
}

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (key === "Escape") {
    abandonDrag();
    target.blur();
  }
  const isTyping = target.matches("select, textarea, input:not([type=range], [type=checkbox])") && key !== "Escape";
  const isNative = target.matches("input") ? key in ARROWS : target.matches("button") && key === "Enter";
  const step = state.exam && !isTyping && !isNative && !byId("help").open && !(isTouching() && key !== "Escape") && stepFor(event);
  if (!step) return;
  event.preventDefault();
  step();
});

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  const { action, plane, report, fetus = "", download, exam, file, finding } = button?.dataset ?? {};
  if (detail) button?.blur(); // After a real click, Enter should not press it again.
  if (exam) moving.openExam(exam).then(() => document.body.classList.remove("listing"));
  if (!state.exam || (detail > 1 && ["accept", "reject", "choose"].includes(action))) return;
  if (action) actions[action]();
  if (plane) editing.measure(plane);
  if (file) moving.openFinding({ file: Number(file), finding: Number(finding) });
  if (report) editing.report(report, { fetus, comment: byId("comment").value, ...(byId("identify").checked ? { identify: 1 } : {}) });
  if (download) inTurn(() => api.download(download));
});

function on(id, type, handle) {
  byId(id).addEventListener(type, (event) => {
    if (type === "submit") event.preventDefault();
    handle(event.target);
    if (type === "change" && event.target.matches("select, [type=checkbox]")) event.target.blur();
  });
}

let wantedFrame = 0;
on("brightness", "input", ({ value }) => setBrightness(value));
on("frame", "input", ({ valueAsNumber }) => {
  wantedFrame = valueAsNumber;
  moving.goToFrame(() => wantedFrame);
});
on("dates", "change", ({ form }) => {
  for (const field of form.elements) field.dataset.sent = field.value;
  editing.saveDates(form.dataset.exam, Object.fromEntries(new FormData(form)));
});
on("dates", "submit", () => document.activeElement.blur());
on("scale", "submit", () => {
  byId("scale-mm").blur();
  editing.setScale(byId("scale-mm").value);
});
on("fetus", "change", ({ value }) => editing.change({ kind: "Assign", fetus: value || null }));
on("part", "change", ({ value }) => editing.change({ kind: "Split", part: value || null }));
on("chart", "change", ({ value }) => editing.setChart(value));
on("search", "input", ({ value }) => fetchList({ search: value }));
on("only-left", "change", ({ checked }) => fetchList({ onlyLeft: checked }));

let listRequests = 0;

async function fetchList(changes) {
  Object.assign(state, changes);
  const request = (listRequests += 1);
  const list = await api.json(`exams?${new URLSearchParams({ ...moving.listQuery(), open: state.exam?.id ?? "" })}`).catch(() => null);
  if (list && request === listRequests) update({ list });
}

/** New scans of the open exam, and what another tab has saved on it. It never holds up the reader. */
async function catchUp() {
  const shown = state.exam;
  const isIdle = () => state.exam === shown && !state.waiting && !isTouching() && (!state.tool || state.isUnsure);
  const exam = isIdle() && (await api.json(examPath()).catch(() => null));
  if (!exam?.findings?.length || !isIdle() || (!state.isUnsure && JSON.stringify(exam) === JSON.stringify(shown))) return;
  if (exam.stamp !== shown.stamp && !state.isUnsure) {
    update({ warning: "This exam was changed in another tab. It is now shown as it is saved.", picked: null, visit: state.visit + 1, arrivedAt: performance.now() });
  }
  await inTurn(() => adopt(exam));
}

async function follow() {
  const started = performance.now();
  const [id, file, finding] = location.hash.slice(1).split("/");
  for (;;) {
    await fetchList();
    const { exams = [], is_done } = state.list ?? {};
    if (state.exam) await catchUp();
    else if (exams.length && (is_done || performance.now() - started > FIRST_EXAM_WAIT_MS)) {
      if (id) await moving.openExam(id, { file: Number(file), finding: Number(finding) });
      if (!state.exam) await moving.openExam(exams[0].id);
    }
    await new Promise((resume) => setTimeout(resume, state.exam ? POLL_MS : 40));
  }
}

byId("planes").append(...PLANES.map((plane) => {
  const button = element("button", plane[0].toUpperCase() + plane.slice(1));
  button.dataset.plane = plane;
  return button;
}));
byId("fetus").append(...api.vocabulary.fetuses.map((label) => new Option(`Fetus ${label}`, label)));
byId("chart").append(...api.vocabulary.charts.map((name) => new Option(name, name, false, name === state.chart)));

let listedFor = "";
drawWith(() => {
  render();
  const now = `${state.exam?.id} ${state.exam?.stamp}`;
  if (state.exam && listedFor !== now) fetchList();
  listedFor = now;
});
follow();
