// Actions run one at a time, each on what the reader was looking at when asking for it.

import { REFUSED, STALE, statusOf, textOf } from "./api.js";
import { reload } from "./showing.js";
import { canEdit, EMPTY_HANDED, hint, state, update } from "./state.js";

const NOT_IN_SIGHT = "That was not done, as what is shown was just changing.";
const NOT_EDITABLE = "Nothing can be changed here now.";

/** @type {Promise<unknown>} */
let queue = Promise.resolve();
let movesUnderWay = 0;

/**
 * A reply can be lost after the server has saved, so only the server can say what is saved.
 * @param {unknown} error
 */
async function recover(error) {
  const status = statusOf(error);
  const hasLaterSteps = state.waiting > 1;
  if (status === STALE || hasLaterSteps) {
    // Those that counted on this step are dropped, and moving on must not hide that it failed.
    update({ status: "", warning: textOf(error), visit: state.visit + 1 });
  } else {
    update({ status: "", message: textOf(error) });
  }
  if (!state.exam || status === REFUSED) return;
  update({ ...EMPTY_HANDED, isUnsure: true, visit: state.visit + 1 });
  await reload().catch(() => {});
}

/** @param {() => unknown} step */
export function inTurn(step) {
  update({ waiting: state.waiting + 1 });
  queue = queue
    .then(step)
    .catch(recover)
    .finally(() => update({ waiting: state.waiting - 1 }));
  return queue;
}

/**
 * A step that shows something else. Until that is shown, nothing can be edited.
 * @param {() => unknown} step
 */
export function move(step) {
  movesUnderWay += 1;
  update({ isMoving: true });
  return inTurn(step).finally(() => {
    movesUnderWay -= 1;
    update({ isMoving: movesUnderWay > 0 });
  });
}

/** Whether the scan in sight can be edited now. If not, the reader is told. */
export function checkEditable() {
  if (!canEdit()) hint(state.isMoving ? NOT_IN_SIGHT : NOT_EDITABLE);
  return canEdit();
}

/**
 * The step, but only if the scan that is in sight now still is by its turn.
 * @param {() => unknown} step
 */
export function forThisScan(step) {
  const { visit } = state;
  return () => (state.visit === visit && !state.isUnsure ? step() : hint(NOT_IN_SIGHT));
}

/** @param {() => unknown} step */
export async function onScan(step) {
  if (checkEditable()) await inTurn(forThisScan(step));
}

/**
 * A step for the exam that is open now. It needs no picture.
 * @param {() => unknown} step
 */
export function onExam(step) {
  const id = state.exam?.id;
  return inTurn(() => (state.exam?.id === id ? step() : hint(NOT_IN_SIGHT)));
}
