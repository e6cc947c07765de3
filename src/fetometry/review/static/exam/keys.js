// What each key does, and when a key belongs to a field instead.

/** @import { Point } from "./types.js" */

import { act, leavesToolInHand } from "./actions.js";
import { input } from "./dom.js";
import { revertFormOf } from "./forms.js";
import { abandonDrag, isTouching } from "./gestures.js";
import { nudge } from "./nudging.js";
import { hint, state } from "./state.js";
import { panBy } from "./viewer.js";
import { SCALE, vocabulary } from "./vocabulary.js";

/** @type {Record<string, string>} */
const ACTIONS = {
  j: "next",
  k: "previous",
  n: "nextExam",
  b: "previousExam",
  a: "accept",
  x: "reject",
  c: "choose",
  t: "take",
  d: "draw",
  l: "drawAnything",
  o: "drawChest",
  s: "scale",
  v: "typeValue",
  u: "undo",
  r: "reset",
  h: "nextHandle",
  m: "measureHere",
  p: "nextPane",
  enter: "confirm",
  "/": "search",
  "?": "help",
  "+": "zoomIn",
  "=": "zoomIn",
  "-": "zoomOut",
  0: "fit",
  "[": "darker",
  "]": "brighter",
  ",": "earlier",
  ".": "later",
};
const MAY_REPEAT = "jk+=-[],.";
/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LONG_NUDGE_PX = 10;
const PAN_PX = 40;
const TEXT_FIELDS = "select, textarea, input:not([type=range], [type=checkbox])";

/** From typing in a field until another key or a click: a digit may still be meant for it. */
let wasTyping = false;

/** @type {(direction: Point, isShifted: boolean) => void} */
function pressArrow([x, y], isShifted) {
  const stridePx = isShifted ? LONG_NUDGE_PX : 1;
  if (state.picked) nudge([x * stridePx, y * stridePx]);
  else if (isShifted) panBy([-x * PAN_PX, -y * PAN_PX]);
  else if (state.tool) hint("Press H to pick a handle, or Esc to put the tool down.");
  else if (y) act(y > 0 ? "next" : "previous");
  else act(x > 0 ? "later" : "earlier");
}

/** @param {HTMLElement} target */
function pressEscape(target) {
  wasTyping = false;
  abandonDrag();
  revertFormOf(target);
  target.blur();
  act("cancel");
}

/** @param {string} plane */
function choosePlane(plane) {
  if (wasTyping) hint("No field has the focus. To choose a plane by its number, press Esc first.");
  else act("measureAs", { plane });
}

/** @type {(event: KeyboardEvent) => (() => void) | null} */
function stepFor({ key, ctrlKey, metaKey, altKey, shiftKey, repeat }) {
  if (ctrlKey || metaKey || altKey) {
    const isUndo = key === "z" && !repeat;
    return isUndo ? () => act("undo") : null;
  }
  if (key in ARROWS) return () => pressArrow(ARROWS[key], shiftKey);
  if (repeat && !MAY_REPEAT.includes(key)) return null;
  const plane = vocabulary.planes[Number(key) - 1];
  if (plane) return () => choosePlane(plane);
  const name = ACTIONS[key.toLowerCase()];
  if (!name) return null;
  if (state.tool === SCALE && !leavesToolInHand(name)) {
    return () => hint("Set the scale first, or press Esc.");
  }
  return () => {
    wasTyping = false;
    act(name);
  };
}

/** @type {(target: HTMLElement, key: string) => boolean} */
function belongsToControl(target, key) {
  if (target.matches(TEXT_FIELDS)) return true;
  if (target.matches("input")) return key in ARROWS;
  return target.matches("button, a") && key === "Enter";
}

/** @param {KeyboardEvent} event */
function press(event) {
  const { target, key } = event;
  if (!(target instanceof HTMLElement) || document.querySelector("dialog[open]")) return;
  if (key === "Escape") return pressEscape(target);
  if (!state.exam || belongsToControl(target, key) || isTouching()) return;
  // The key is then typed there.
  if (state.tool === SCALE && /^[\d.,]$/.test(key)) return input("scale-mm").focus();
  const step = stepFor(event);
  if (!step) return;
  event.preventDefault();
  step();
}

export function watchKeys() {
  document.addEventListener("keydown", press);
  document.addEventListener("input", ({ target }) => {
    wasTyping = target instanceof HTMLElement && target.matches(TEXT_FIELDS);
  });
  document.addEventListener("pointerdown", () => {
    wasTyping = false;
  });
}
