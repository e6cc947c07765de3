// All that the page knows, in one place. Only `update` changes it, and the page is drawn from it.

/** @import { Exam, Finding, FindingId, Place, Shape, State } from "./types.js" */

import { drawableOf, SCALE, structuresOf, vocabulary } from "./vocabulary.js";

const HINT_MS = 3000;

/** @type {State} */
export const state = {
  list: null,
  search: "",
  onlyLeft: false,
  chart: vocabulary.chart,
  exam: null,
  place: null,
  screen: null,
  frames: 1,
  visit: 0,
  arrivedAt: 0,
  isMoving: false,
  waiting: 0,
  isUnsure: false,
  outage: "",
  chosenPlane: null,
  tool: null,
  draft: null,
  preview: null,
  saving: [],
  picked: null,
  undoable: [],
  showsOthers: false,
  status: "",
  message: "",
  hint: "",
  warning: "",
  refusals: {},
};

/** The changes that put down whatever is in hand, and save nothing. */
export const EMPTY_HANDED = { tool: null, draft: null, preview: null, picked: null };

let draw = () => {};
let hintTimer = 0;

/** @param {() => void} render */
export function drawWith(render) {
  draw = render;
}

/** @param {Partial<State>} changes */
export function update(changes) {
  Object.assign(state, changes);
  draw();
}

/** @param {string} text */
export function hint(text) {
  window.clearTimeout(hintTimer);
  hintTimer = window.setTimeout(() => update({ hint: "" }), HINT_MS);
  update({ hint: text });
}

/** @type {(id: FindingId | null | undefined) => (other: FindingId) => boolean} */
export const isAt = (id) => (other) => other.file === id?.file && other.finding === id.finding;

/** @type {(place: Place) => (other: Place) => boolean} */
export const liesAt = (place) => (other) =>
  other.file === place.file && other.frame === place.frame && other.pane === place.pane;

/**
 * For the code that runs only once an exam is open.
 * @returns {{exam: Exam, place: Place, finding: Finding}}
 */
export function opened() {
  const { exam, place } = state;
  const finding = exam?.findings.find(isAt(place));
  if (!(exam && place && finding)) throw new Error("No exam is open.");
  return { exam, place, finding };
}

/** The open finding, if it lies on the frame and in the pane that are shown. */
export function findingInSight() {
  const { place, finding } = opened();
  return liesAt(place)(finding) ? finding : null;
}

/**
 * The saved shapes, with those in hand in their place.
 * @returns {Record<string, Shape>}
 */
export function shownShapes() {
  const { draft, saving, tool } = state;
  if (tool === SCALE) return draft ? { [SCALE]: draft.shape } : {};
  const shapes = { ...findingInSight()?.shapes };
  for (const { name, shape } of draft ? [...saving, draft] : saving) {
    const { plane } = drawableOf(name);
    for (const other of Object.keys(shapes).map(drawableOf)) {
      const isReplaced = plane && other.plane && other.plane !== plane;
      if (isReplaced) delete shapes[other.name];
    }
    shapes[name] = shape;
  }
  return shapes;
}

/** What Draw draws. The model's guess at a scan that it refused is never taken for granted. */
export function usualDrawable() {
  const { finding } = opened();
  const drawn = Object.keys(finding.shapes).map(drawableOf);
  const plane = state.chosenPlane ?? drawn.find((drawable) => drawable.plane)?.plane;
  return structuresOf(plane).at(0);
}

/** @param {Finding} finding */
const isOfNote = (finding) =>
  structuresOf(finding.plane).length > 0 || finding.values.length > 0 || finding.review !== null;

/** Other scans are folded away only in an exam that has its answer without them. */
export function listedFindings() {
  const { exam, place } = opened();
  if (state.showsOthers || exam.left.advice) return exam.findings;
  return exam.findings.filter((finding) => isOfNote(finding) || isAt(place)(finding));
}

export const canEdit = () => state.screen !== null && !state.isMoving && !state.isUnsure;

/** Undo never reaches into another exam. */
export const lastUndoable = () =>
  state.undoable.findLast(({ examIds }) => examIds.includes(opened().exam.id));

/** @type {(tail?: string, query?: Record<string, string>) => string} */
export function examPath(tail = "", query = {}) {
  const parameters = new URLSearchParams({ chart: state.chart, ...query });
  return `exams/${opened().exam.id}${tail}?${parameters}`;
}

/** @returns {Record<string, string>} */
export const listQuery = () => ({ search: state.search, ...(state.onlyLeft && { left: "1" }) });
