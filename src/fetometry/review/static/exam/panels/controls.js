// The buttons: which can be pressed, which are lit, and what the tool in hand says.

import { button, byId, capitalised, input } from "../dom.js";
import { findingInSight, lastUndoable, opened, state, usualDrawable } from "../state.js";
import { openPane } from "../tools.js";
import { drawableOf, SCALE, vocabulary } from "../vocabulary.js";

export function addControls() {
  const planes = vocabulary.planes.map((plane) =>
    button(capitalised(plane), { action: "measureAs", plane }),
  );
  byId("planes").append(...planes);
  const fetuses = vocabulary.fetuses.map((fetus) => button(fetus, { action: "assign", fetus }));
  byId("fetus").append(button("–", { action: "assign", fetus: "" }), ...fetuses);
}

/**
 * For each action on a scan, whether this one has what it takes.
 * @returns {Record<string, unknown>}
 */
function possibleActions() {
  const finding = findingInSight();
  return {
    measureAs: true,
    draw: true,
    drawAnything: true,
    split: true,
    accept: finding,
    reject: finding,
    assign: finding,
    reset: finding?.review || finding?.status === "drawn",
    choose: finding?.is_measured,
    take: finding?.can_take,
    scale: openPane()?.can_be_scaled,
    measureHere: !finding,
  };
}

/** @type {(data: DOMStringMap) => boolean | null} */
function isLit({ action, plane, fetus }) {
  const finding = findingInSight();
  const toolsPlane = state.tool && drawableOf(state.tool).plane;
  switch (action) {
    case "measureAs":
      return plane === (toolsPlane ?? state.chosenPlane ?? finding?.plane);
    case "assign":
      return fetus === (finding?.fetus ?? finding?.counts_for ?? "");
    case "choose":
      return finding?.chosen ?? false;
    case "draw":
      return state.tool !== null && state.tool === usualDrawable()?.name;
    case "scale":
      return state.tool === SCALE;
    default:
      return null;
  }
}

function drawButtons() {
  // They stay as they are while the next scan loads, so that they do not flicker.
  const isEditable = state.screen !== null && !state.isUnsure;
  const possible = possibleActions();
  /** @type {NodeListOf<HTMLButtonElement>} */
  const buttons = document.querySelectorAll("#scan button[data-action], #clip button");
  for (const node of buttons) {
    const { action = "" } = node.dataset;
    if (action in possible) node.disabled = !(isEditable && possible[action]);
    node.ariaPressed = isLit(node.dataset)?.toString() ?? null;
  }
  const finding = findingInSight();
  byId("undo", HTMLButtonElement).disabled = !lastUndoable();
  byId("accept-text").textContent = finding?.is_unconfirmed ? "Confirm" : "Accept";
  byId("draw-text").textContent = `Draw ${usualDrawable()?.label ?? ""}`.trim();
  byId("remove-scale").hidden = finding?.scale_source !== "ruler";
  byId("next-pane").hidden = (state.screen?.panes.length ?? 1) === 1;
}

/** @param {string} tool */
function instructionFor(tool) {
  const { title, is_line } = drawableOf(tool);
  const isOffered = Boolean(state.draft?.unplacedEnds.length);
  if (isOffered) return `Drawing the ${title}. Move both ends: H picks one, arrows move it.`;
  if (tool !== SCALE) {
    const how = is_line ? "from end to end" : "along its long axis";
    return `Drawing the ${title}. ${state.draft ? "" : `Drag ${how}.`}`;
  }
  const panes = state.screen?.panes.length ?? 1;
  const forPane = panes > 1 ? ` for pane ${opened().place.pane + 1} of ${panes}` : "";
  return `Setting the scale${forPane}. Drag along a known distance.`;
}

function drawTool() {
  const { tool, draft } = state;
  if (tool !== SCALE) input("scale-mm").value = "";
  byId("tool").hidden = !tool;
  byId("scale").hidden = tool !== SCALE;
  byId("confirm-tool").hidden = tool === SCALE || !draft;
  byId("tool-text").textContent = tool && instructionFor(tool);
}

function drawClip() {
  const { frame } = opened().place;
  byId("clip").hidden = state.frames === 1;
  input("frame").max = String(state.frames - 1);
  if (!state.isMoving) input("frame").value = String(frame);
  byId("frame-number").textContent = String(frame);
}

export function drawControls() {
  drawButtons();
  drawTool();
  drawClip();
}
