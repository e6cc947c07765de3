// Moving a handle with the keyboard. A run of nudges is saved once, and undone at once.

/** @import { Point } from "./types.js" */

import { adjusted, commit, sketch } from "./drafts.js";
import { handles, shifted, withHandleAt } from "./geometry.js";
import { hint, shownShapes, state, update } from "./state.js";
import { offerShape } from "./tools.js";
import { checkEditable } from "./turns.js";
import { reveal } from "./viewer.js";

const SAVED_AFTER_MS = 600;

let saveTimer = 0;
let handlesPicked = 0;

/** Save what was nudged, if anything. Every other action does this first. */
export function saveNudges() {
  const isPending = saveTimer !== 0;
  window.clearTimeout(saveTimer);
  saveTimer = 0;
  if (isPending && state.draft && !state.tool) {
    commit(state.draft, `${state.visit} ${handlesPicked}`);
  }
}

function revealPicked() {
  const { picked } = state;
  const shape = picked && shownShapes()[picked.name];
  if (shape) reveal(handles(shape)[picked.index]);
}

/** @type {(name: string, index: number) => void} */
export function pick(name, index) {
  saveNudges();
  handlesPicked += 1;
  update({ picked: { name, index } });
}

export function pickNextHandle() {
  if (!checkEditable()) return;
  if (state.tool && !state.draft) offerShape(state.tool);
  const shapes = Object.entries(shownShapes()).filter(([name]) => (state.tool ?? name) === name);
  const all = shapes.flatMap(([name, shape]) =>
    handles(shape).map((_, index) => ({ name, index })),
  );
  if (all.length === 0) return hint("There is no shape here to adjust.");
  const { picked } = state;
  const place = all.findIndex(({ name, index }) => name === picked?.name && index === picked.index);
  const { name, index } = all[(place + 1) % all.length];
  pick(name, index);
  revealPicked();
}

/** @param {Point} by */
export function nudge(by) {
  const { picked } = state;
  const shape = picked && shownShapes()[picked.name];
  if (!shape || !checkEditable()) return;
  const { name, index } = picked;
  sketch(adjusted(name, index, withHandleAt(shape, index, shifted(handles(shape)[index], by))));
  revealPicked();
  if (state.tool) return; // A new shape is saved by Enter.
  window.clearTimeout(saveTimer);
  saveTimer = window.setTimeout(saveNudges, SAVED_AFTER_MS);
}
