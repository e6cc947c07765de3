// All that the page knows, in one place. Only `update` changes it, and the page is drawn from it.

import { vocabulary } from "./api.js";

export const state = {
  list: null,
  search: "",
  onlyLeft: false,
  chart: vocabulary.chart,
  /** The open exam, exactly as the server last gave it. */
  exam: null,
  /** What the viewer shows: { file, finding, frame, pane }, and that frame's `screen`. */
  place: null,
  screen: null,
  /** Counts changes of place. An action that was meant for an earlier one is dropped. */
  visit: 0,
  arrivedAt: 0,
  isMoving: false,
  waiting: 0,
  /** After a failure, until the server has said again what is saved. */
  isUnsure: false,
  /** { kind: "draw", plane, structure } or { kind: "scale", line }. */
  tool: null,
  /** Shapes that are being dragged or saved, and their values. Never shown as saved. */
  draft: null,
  draftValues: null,
  picked: null,
  undoable: [],
  showsOthers: false,
  saved: "",
  message: "",
  /** Stays until it is dismissed. */
  warning: "",
  datesProblem: "",
};

let draw = () => {};

export function drawWith(render) {
  draw = render;
}

export function update(changes) {
  Object.assign(state, changes);
  draw();
}

export const isAt = (place) => (finding) => finding.file === place?.file && finding.finding === place.finding;
export const openFinding = () => state.exam?.findings.find(isAt(state.place));

/** The open finding, if it lies on the frame and in the pane that are shown. */
export function findingInSight() {
  const finding = openFinding();
  return finding && finding.frame === state.place.frame && finding.pane === state.place.pane ? finding : null;
}

export function shownShapes() {
  if (state.tool?.kind === "scale") return state.draft ?? { scale: state.tool.line };
  const finding = findingInSight();
  const isReplaced = state.draft && state.tool && state.tool.plane !== finding?.plane;
  return { ...(isReplaced ? {} : finding?.shapes), ...state.draft };
}

export const isView = (finding) => Boolean(vocabulary.planes[finding.plane]?.length);
export const listedFindings = () =>
  state.exam.findings.filter((f) => state.showsOthers || isView(f) || f.review || isAt(state.place)(f) || !state.exam.findings.some(isView));
export const canEdit = () => Boolean(state.screen) && !state.isMoving && !state.isUnsure;
