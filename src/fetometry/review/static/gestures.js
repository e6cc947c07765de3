// What the mouse, a pen or fingers do on the image. Only one pointer, lifted in peace, saves.

import { byId } from "./dom.js";
import { commit, sketch } from "./editing.js";
import { goToPane } from "./moving.js";
import { handles, spanning, withHandleAt } from "./shapes.js";
import { canEdit, shownShapes, state, update } from "./state.js";
import { panBy, toImage, toScreen, zoomBy } from "./viewer.js";

const LEAST_DRAG_PX = { mouse: 3, pen: 4, touch: 8 };
const svg = byId("viewer");
const pointers = new Map();
/** The drag that may become an edit: where it began, and how a point gives its shapes. */
let drag = null;

function onScreen({ clientX, clientY }) {
  const box = svg.getBoundingClientRect();
  return [clientX - box.left, clientY - box.top];
}

export function abandonDrag() {
  if (drag?.shapes) update({ draft: null, draftValues: null });
  drag = null;
}

function shaper(target, start) {
  const { name, index } = target.dataset;
  if (name) {
    const shape = shownShapes()[name];
    const grip = toScreen(handles(shape)[index]);
    return ([x, y]) => ({ [name]: withHandleAt(shape, Number(index), toImage([grip[0] + x - start[0], grip[1] + y - start[1]])) });
  }
  const structure = state.tool?.structure ?? "scale";
  const from = toImage(start);
  return state.tool && ((now) => ({ [structure]: spanning(structure, from, toImage(now)) }));
}

function pinch(before, after) {
  const middle = ([a, b]) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
  const apart = ([a, b]) => Math.hypot(a[0] - b[0], a[1] - b[1]) || 1;
  zoomBy(apart(after) / apart(before), middle(before));
  panBy(middle(after)[0] - middle(before)[0], middle(after)[1] - middle(before)[1]);
}

function click({ name, index }, point) {
  if (name) return update({ picked: { name, index: Number(index) } });
  const [x, y] = toImage(point);
  const pane = state.screen.panes.findIndex(({ left, top, right, bottom }) => left <= x && x < right && top <= y && y < bottom);
  if (pane >= 0 && pane !== state.place.pane && !state.tool) goToPane(() => pane);
}

svg.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  const start = onScreen(event);
  pointers.set(event.pointerId, start);
  svg.setPointerCapture(event.pointerId);
  abandonDrag();
  if (pointers.size === 1 && canEdit()) {
    drag = { start, visit: state.visit, handle: { ...event.target.dataset }, shaper: shaper(event.target, start) };
  }
});

svg.addEventListener("pointermove", (event) => {
  if (!pointers.has(event.pointerId)) return;
  const [before, last, now] = [[...pointers.values()], pointers.get(event.pointerId), onScreen(event)];
  if (drag && (drag.visit !== state.visit || state.isMoving)) abandonDrag();
  if (drag && !drag.hasMoved && Math.hypot(now[0] - drag.start[0], now[1] - drag.start[1]) < (LEAST_DRAG_PX[event.pointerType] ?? 3)) return;
  pointers.set(event.pointerId, now);
  if (drag) drag.hasMoved = true;
  if (pointers.size > 1) pinch(before, [...pointers.values()]);
  else if (drag?.shaper) sketch((drag.shapes = drag.shaper(now)));
  else panBy(now[0] - last[0], now[1] - last[1]);
});

svg.addEventListener("pointerup", (event) => {
  if (!pointers.delete(event.pointerId) || !drag) return;
  if (drag.visit !== state.visit || !canEdit()) return abandonDrag();
  const { shapes, hasMoved, handle, start } = drag;
  drag = null;
  if (shapes) commit(shapes);
  else if (!hasMoved) click(handle, start);
  if (shapes?.scale) byId("scale-mm").focus();
});

for (const type of ["pointercancel", "lostpointercapture"]) {
  svg.addEventListener(type, ({ pointerId }) => pointers.delete(pointerId) && abandonDrag());
}

svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (!drag) zoomBy(Math.exp(-event.deltaY / 500), onScreen(event));
});

export const isTouching = () => pointers.size > 0;
