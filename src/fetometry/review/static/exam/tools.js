// The tools that make the next drag draw something: a structure, a length or a scale.

import { ask } from "./asking.js";
import { capitalised, input } from "./dom.js";
import { commit, sketch } from "./drafts.js";
import { middleSpan, spanning } from "./geometry.js";
import { save } from "./saving.js";
import { EMPTY_HANDED, hint, opened, state, update, usualDrawable } from "./state.js";
import { checkEditable, onScan } from "./turns.js";
import { drawableOf, SCALE, vocabulary } from "./vocabulary.js";

/** The length of a shape that is offered to the keyboard, as a share of its pane. */
const OFFERED_SHARE = 0.4;
const BOTH_ENDS = [0, 1];
const PLACE_BOTH_ENDS = "Move both ends to their places first: H picks one, and arrows move it.";
/** @type {Record<string, number>} */
const MM_PER_UNIT = { mm: 1, cm: 10 };

export const cancel = () => update({ ...EMPTY_HANDED, message: "" });

/**
 * A plane that finds nothing has taken up its tool already, so asking again must not put it down.
 * @param {string} name
 */
function takeUp(name) {
  if (state.tool !== name) update({ ...EMPTY_HANDED, message: "", tool: name });
}

async function askWhatToDraw() {
  const answers = vocabulary.drawables.map(({ title, name }) => [capitalised(title), name]);
  const name = await ask("What do you want to draw?", Object.fromEntries(answers));
  if (name) takeUp(name);
}

export const drawAnything = () => onScan(askWhatToDraw);

/** @param {string} name */
export const drawNamed = (name) => checkEditable() && takeUp(name);

export function drawUsual() {
  onScan(() => {
    const drawable = usualDrawable();
    return drawable ? takeUp(drawable.name) : askWhatToDraw();
  });
}

export const openPane = () => state.screen?.panes[opened().place.pane];

/** It waits for no reply, or the distance that is typed next would be taken for keys. */
export function startScale() {
  if (openPane()?.can_be_scaled === false) hint("This scan has its scale.");
  else drawNamed(SCALE);
}

/**
 * For the keyboard: a shape in the middle of the pane. It cannot be saved as it is.
 * @param {string} name
 */
export function offerShape(name) {
  const pane = openPane();
  if (!pane) return;
  const shape = spanning(drawableOf(name).is_line, ...middleSpan(pane, OFFERED_SHARE));
  sketch({ name, shape, unplacedEnds: BOTH_ENDS });
}

/** Enter: first for a shape to adjust, and then to save it. */
export function confirmTool() {
  const { tool, draft } = state;
  if (!tool) return;
  if (!draft) {
    offerShape(tool);
    update({ picked: { name: tool, index: 0 } });
  } else if (draft.unplacedEnds.length > 0) {
    update({ message: PLACE_BOTH_ENDS });
  } else if (tool === SCALE) {
    input("scale-mm").focus();
  } else {
    commit(draft);
  }
}

/** @param {string} text */
function millimetresIn(text) {
  const [, number = "", unit = "mm"] = text.trim().match(/^([\d.,]+)\s*(mm|cm)?$/i) ?? [];
  return Number(number.replace(",", ".")) * MM_PER_UNIT[unit.toLowerCase()];
}

/** The field keeps the focus until the scale is saved, so a second try is typed into it. */
export async function setScale() {
  const { draft } = state;
  const field = input("scale-mm");
  const mm = millimetresIn(field.value);
  if (!draft) {
    update({ message: "Drag along the known distance first." });
  } else if (draft.unplacedEnds.length > 0) {
    update({ message: PLACE_BOTH_ENDS });
  } else if (!(mm > 0)) {
    update({ message: "Type the marked distance as a number of millimetres." });
  } else {
    await onScan(async () => {
      if (await save({ kind: "SetScale", line: draft.shape, mm })) update(EMPTY_HANDED);
    });
  }
  if (state.tool !== SCALE) return;
  field.focus();
  field.select();
}
