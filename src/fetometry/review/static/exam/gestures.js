// What the mouse, a pen or fingers do on the image. Only one pointer, lifted in peace, saves.

/** @import { Draft, Handle, Point } from "./types.js" */

import { input } from "./dom.js";
import { adjusted, commit, sketch } from "./drafts.js";
import { distance, handles, holds, offset, shifted, spanning, withHandleAt } from "./geometry.js";
import { goToPane } from "./moving.js";
import { pick, saveNudges } from "./nudging.js";
import { canEdit, opened, shownShapes, state } from "./state.js";
import { changeViewport, panBy, svg, toImage, toViewer, zoomBy } from "./viewer.js";
import { pinched } from "./viewport.js";
import { drawableOf, SCALE } from "./vocabulary.js";

/**
 * A drag that may become an edit.
 * @typedef {object} Drag
 * @property {Point} start
 * @property {number} visit
 * @property {Handle | null} handle
 * @property {((now: Point) => Draft) | null} draftAt Without it, the drag pans.
 * @property {Draft | null} draftBefore
 * @property {boolean} hasMoved
 */

/** @type {Record<string, number>} */
const LEAST_DRAG_PX = { mouse: 3, pen: 4, touch: 8 };
const WHEEL_PX_PER_E_FOLD = 500;

/** @type {Map<number, Point>} */
const pointers = new Map();
/** @type {Drag | null} */
let drag = null;

export const isTouching = () => pointers.size > 0;

/** @type {(event: MouseEvent) => Point} */
function pointOf({ clientX, clientY }) {
  const { left, top } = svg.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

/** @type {(target: EventTarget | null) => Handle | null} */
function handleOf(target) {
  const { name, index } = target instanceof SVGElement ? target.dataset : { name: "", index: "" };
  return name ? { name, index: Number(index) } : null;
}

export function abandonDrag() {
  const hasSketched = drag?.hasMoved && drag.draftAt && drag.visit === state.visit;
  if (drag && hasSketched) sketch(drag.draftBefore);
  drag = null;
}

/** @type {(handle: Handle, start: Point) => Drag["draftAt"]} */
function adjusting({ name, index }, start) {
  const shape = shownShapes()[name];
  const grip = toViewer(handles(shape)[index]);
  return (now) => {
    const point = toImage(shifted(grip, offset(start, now)));
    return adjusted(name, index, withHandleAt(shape, index, point));
  };
}

/** @type {(name: string, start: Point) => Drag["draftAt"]} */
function drawing(name, start) {
  const from = toImage(start);
  const isLine = drawableOf(name).is_line;
  return (now) => ({ name, shape: spanning(isLine, from, toImage(now)), unplacedEnds: [] });
}

/** @param {PointerEvent} event */
function press(event) {
  if (event.button !== 0) return;
  const start = pointOf(event);
  const handle = handleOf(event.target);
  pointers.set(event.pointerId, start);
  svg.setPointerCapture(event.pointerId);
  abandonDrag();
  if (pointers.size > 1 || !canEdit()) return;
  saveNudges();
  let draftAt = null;
  if (handle) draftAt = adjusting(handle, start);
  else if (state.tool) draftAt = drawing(state.tool, start);
  drag = { start, visit: state.visit, handle, draftAt, draftBefore: state.draft, hasMoved: false };
}

/** @param {PointerEvent} event */
function follow(event) {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const now = pointOf(event);
  if (drag && (drag.visit !== state.visit || state.isMoving)) abandonDrag();
  if (drag) {
    const leastPx = LEAST_DRAG_PX[event.pointerType] ?? LEAST_DRAG_PX.mouse;
    drag.hasMoved ||= distance(drag.start, now) >= leastPx;
    if (!drag.hasMoved) return;
  }
  const before = [...pointers.values()];
  pointers.set(event.pointerId, now);
  if (pointers.size > 1) changeViewport((old) => pinched(old, before, [...pointers.values()]));
  else if (drag?.draftAt) sketch(drag.draftAt(now));
  else panBy(offset(last, now));
}

/** @param {Drag} tap */
function pickHandleOrPane({ handle, start }) {
  if (handle) return pick(handle.name, handle.index);
  const pane = state.screen?.panes.findIndex((box) => holds(box, toImage(start))) ?? -1;
  if (pane >= 0 && pane !== opened().place.pane && !state.tool) goToPane(() => pane);
}

/** @param {PointerEvent} event */
function lift(event) {
  if (!pointers.delete(event.pointerId) || !drag) return;
  if (drag.visit !== state.visit || !canEdit()) return abandonDrag();
  const ended = drag;
  drag = null;
  if (!ended.hasMoved) return pickHandleOrPane(ended);
  const { draft } = state;
  if (!ended.draftAt || !draft || draft.unplacedEnds.length > 0) return;
  if (draft.name === SCALE) input("scale-mm").focus();
  else commit(draft);
}

/** @param {PointerEvent} event */
function lose(event) {
  if (pointers.delete(event.pointerId)) abandonDrag();
}

/** @param {WheelEvent} event */
function turnWheel(event) {
  event.preventDefault();
  if (!drag) zoomBy(Math.exp(-event.deltaY / WHEEL_PX_PER_E_FOLD), pointOf(event));
}

export function watchGestures() {
  svg.addEventListener("pointerdown", press);
  svg.addEventListener("pointermove", follow);
  svg.addEventListener("pointerup", lift);
  svg.addEventListener("pointercancel", lose);
  svg.addEventListener("lostpointercapture", lose);
  svg.addEventListener("wheel", turnWheel, { passive: false });
}
