// What the reader decides on a scan without drawing: its verdict, plane, fetus and exam.

/** @import { Edit, Finding } from "./types.js" */

import { NOTHING_FOUND, statusOf, textOf } from "./api.js";
import { ask } from "./asking.js";
import { showNextWaiting } from "./moving.js";
import { save } from "./saving.js";
import { EMPTY_HANDED, findingInSight, hint, opened, state, update } from "./state.js";
import { checkEditable, forThisScan, move, onScan } from "./turns.js";
import { structuresOf } from "./vocabulary.js";

/** A scan is in sight for this long before it can be passed, so a double press passes one. */
const SEEING_MS = 450;
const TOO_SOON = "This scan has only just come into sight, so nothing was decided. Press again.";
const NO_FINDING = "Nothing is measured in what is shown. Choose a plane, or go back to the view.";

/** @param {(finding: Finding) => unknown} step */
function withFindingInSight(step) {
  return () => {
    const finding = findingInSight();
    return finding ? step(finding) : hint(NO_FINDING);
  };
}

/** @param {(finding: Finding) => Edit} editOf */
function change(editOf) {
  onScan(withFindingInSight((finding) => save(editOf(finding))));
}

/** @param {"Accept" | "Reject"} kind */
export function decide(kind) {
  if (!checkEditable()) return;
  if (performance.now() - state.arrivedAt < SEEING_MS) return hint(TOO_SOON);
  async function saveAndMoveOn() {
    if (await save({ kind })) await showNextWaiting();
  }
  move(forThisScan(withFindingInSight(saveAndMoveOn)));
}

export const reset = () => change(() => ({ kind: "Reset" }));

export const choose = () => change(({ chosen }) => ({ kind: "Choose", is_chosen: !chosen }));

/** @param {string} label */
export const assign = (label) => change(() => ({ kind: "Assign", fetus: label || null }));

export const takeOperators = () =>
  change(({ counts_for }) => ({ kind: "TakeOperators", fetus: counts_for }));

export const removeScale = () => onScan(() => save({ kind: "RemoveScale" }));

/** @param {string} quantity */
export const removeLength = (quantity) =>
  change(() => ({ kind: "DrawLength", quantity, line: null }));

/** @param {string} plane */
async function measureOrOfferToDraw(plane) {
  update(EMPTY_HANDED);
  try {
    await save({ kind: "Measure", plane });
    update({ chosenPlane: null });
  } catch (error) {
    if (statusOf(error) !== NOTHING_FOUND) throw error;
    const [{ name }] = structuresOf(plane);
    update({ status: "", message: textOf(error), chosenPlane: plane, tool: name });
  }
}

/** @param {string} plane */
export const measureAs = (plane) => onScan(() => measureOrOfferToDraw(plane));

/** The open finding's plane, on the frame that is shown. */
export function measureHere() {
  onScan(() => {
    const { plane, shapes } = opened().finding;
    if (findingInSight()) return hint("This frame is measured already.");
    const isKnown = structuresOf(plane).some(({ name }) => name in shapes);
    return plane && isKnown ? measureOrOfferToDraw(plane) : hint("Choose the plane.");
  });
}

async function askWhereAndMove() {
  const { exam, finding } = opened();
  /** @type {Record<string, {part: string | null}>} */
  const answers = {};
  for (const { part, name } of exam.other_parts) {
    answers[part ? `Part ${part}: ${name}` : `As filed: ${name}`] = { part: part || null };
  }
  if (exam.part && exam.other_parts.every(({ part }) => part)) answers["As filed"] = { part: null };
  if (exam.free_part) answers["A new exam, of another patient"] = { part: exam.free_part };
  const answer = await ask(`To which exam does ${finding.name} belong?`, answers);
  if (answer) await save({ kind: "Split", ...answer });
}

export const moveToOtherExam = () => onScan(askWhereAndMove);
