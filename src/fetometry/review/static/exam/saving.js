// Sending an edit, and undoing one. What the server answers is what the page then shows.

/** @import { Edit, EditReply, Exam, Undoable } from "./types.js" */

import { json, NO_REPLY, statusOf } from "./api.js";
import { ask } from "./asking.js";
import { adopt, show } from "./showing.js";
import { examPath, hint, isAt, lastUndoable, opened, state, update } from "./state.js";
import { move } from "./turns.js";

/** @param {Undoable} undoable */
function remember(undoable) {
  const last = state.undoable.at(-1);
  if (last && undoable.series && undoable.series === last.series) {
    last.steps.push(...undoable.steps);
  } else {
    state.undoable.push(undoable);
  }
}

/**
 * Call it in a turn. It says whether the edit was made, which a cancelled question prevents.
 * @param {Edit} edit
 * @param {string} [series] Edits that follow each other under one such name are undone together.
 * @returns {Promise<boolean>}
 */
export async function save(edit, series) {
  const { exam, place } = opened();
  update({ status: "Saving…", message: "" });
  /** @type {EditReply} */
  const reply = await json(examPath("/edit"), { stamp: exam.stamp, edit: { ...place, ...edit } });
  if ("question" in reply) {
    update({ status: "" });
    const answer = await ask(reply.question.text, reply.question.answers);
    return answer !== undefined && save({ ...edit, ...answer }, series);
  }
  if (reply.step !== null) {
    remember({ examIds: [exam.id, reply.exam.id], place, steps: [reply.step], series });
  }
  await adopt(reply.exam);
  update({ status: reply.step === null ? "" : "Saved" });
  return true;
}

/** @param {Undoable} undoable */
function forget(undoable) {
  update({ undoable: state.undoable.filter((other) => other !== undoable) });
}

async function undoLast() {
  const last = lastUndoable();
  if (!last) return hint("There is nothing to undo in this exam.");
  /** @type {{exam: Exam}} */
  let reply;
  try {
    reply = await json(examPath("/undo"), { steps: last.steps });
  } catch (error) {
    // Only a step that may never have reached the server is worth another try.
    if (statusOf(error) !== NO_REPLY) forget(last);
    throw error;
  }
  forget(last);
  const { findings } = reply.exam;
  await show(reply.exam, findings.find(isAt(last.place)) ?? findings[0]);
  update({ status: "Undone" });
}

export const undo = () => move(undoLast);
