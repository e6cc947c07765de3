// Each exam's comment for its report. It is about one patient, and is never saved.

import { byId } from "./dom.js";

const field = byId("comment", HTMLTextAreaElement);
/** @type {Map<string, string>} */
const comments = new Map();
/**
 * The comments as they last went into a report.
 * @type {Map<string, string>}
 */
const issued = new Map();
let shownExamId = "";

field.addEventListener("input", () => comments.set(shownExamId, field.value));

/** @param {string} examId */
export function showCommentOf(examId) {
  if (examId !== shownExamId) field.value = comments.get(examId) ?? "";
  shownExamId = examId;
}

export function commentForReport() {
  issued.set(shownExamId, field.value);
  return field.value;
}

export const hasUnissuedComment = () =>
  [...comments].some(([examId, text]) => text.trim() !== "" && text !== issued.get(examId));
