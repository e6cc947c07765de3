// Actions run one at a time, each on what the reader was looking at when asking for it.

import * as api from "./api.js";
import { canEdit, isAt, state, update } from "./state.js";

let queue = Promise.resolve();
let moves = 0;

export const examPath = (tail = "", query = {}) =>
  `exams/${state.exam.id}${tail}?${new URLSearchParams({ chart: state.chart, ...query })}`;

export function inTurn(step) {
  update({ waiting: state.waiting + 1 });
  queue = queue
    .then(step)
    .catch(recover)
    .finally(() => update({ waiting: state.waiting - 1 }));
  return queue;
}

/** A step that shows something else. Until it is shown, nothing can be edited. */
export function move(step) {
  moves += 1;
  update({ isMoving: true });
  return inTurn(step).finally(() => update({ isMoving: (moves -= 1) > 0 }));
}

/** A step on the scan in sight. It is dropped if another is in sight by its turn. */
export function onScan(step) {
  const { visit } = state;
  if (canEdit()) inTurn(() => state.visit === visit && !state.isUnsure && step());
}

/** A reply can be lost after the server has saved, so only the server can say what is saved. */
async function recover(error) {
  const isStale = error.status === 409;
  update({ draft: null, draftValues: null, saved: "", [isStale ? "warning" : "message"]: error.message });
  if (!state.exam || error.status === 400) return;
  update({ isUnsure: true, visit: state.visit + 1, tool: null });
  await reload().catch(() => {});
}

export async function reload() {
  await adopt(await api.json(examPath()));
}

/** Show an exam at a place. The picture and its values change together, or not at all. */
export async function show(exam, { file, finding, frame, pane }) {
  const { has_image } = exam.findings.find(isAt({ file, finding }));
  let [screen, message] = [null, ""];
  if (has_image) screen = await api.frame(file, frame).catch((error) => void (message = error.message));
  const place = { file, finding, frame, pane: Math.min(pane, (screen?.panes.length ?? 1) - 1) };
  const isSameExam = exam.id === state.exam?.id;
  update({
    exam,
    place,
    screen: screen ?? null,
    message,
    visit: state.visit + 1,
    arrivedAt: performance.now(),
    isUnsure: false,
    tool: null,
    draft: null,
    draftValues: null,
    picked: null,
    saved: "",
    ...(isSameExam ? {} : { showsOthers: false, datesProblem: "" }),
  });
  history.replaceState(null, "", `#${exam.id}/${file}/${finding}`);
}

/** Take a newer state of the open exam, and stay in the same place if that is still there. */
export async function adopt(exam) {
  const { file, finding, frame, pane } = state.place;
  const inFile = exam.findings.filter((other) => other.file === file);
  const there = inFile.find((other) => other.frame === frame && other.pane === pane);
  const same = there ?? inFile.find((other) => other.finding === finding) ?? inFile[0];
  if (!same || exam.id !== state.exam.id) return show(exam, same ?? exam.findings[0]);
  update({ exam, place: { ...state.place, finding: same.finding }, isUnsure: false });
}
