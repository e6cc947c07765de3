// The page as a function of its state.

/** @import { Exam } from "./types.js" */

import { showCommentOf } from "./comments.js";
import { byId, showText } from "./dom.js";
import { drawForms, unsavedForms } from "./forms.js";
import { drawAssessment } from "./panels/assessment.js";
import { drawControls } from "./panels/controls.js";
import { drawFinding } from "./panels/finding.js";
import { drawList } from "./panels/list.js";
import { drawViews } from "./panels/views.js";
import { state } from "./state.js";
import { drawViewer } from "./viewer.js";

function drawAlerts() {
  const { outage, message, hint, warning, list } = state;
  showText("outage", outage || (list?.failure ?? ""));
  showText("message", message === outage ? "" : message);
  showText("hint", hint);
  byId("warning").hidden = !warning;
  byId("warning-text").textContent = warning;
}

/** Why the header may not say that all is saved. */
function doubt() {
  if (state.outage) return "Stopped";
  if (state.isUnsure) return "Not sure what is saved";
  const unsaved = unsavedForms();
  return unsaved && `Not saved: ${unsaved}`;
}

/** @param {Exam} exam */
function drawHeader({ id, name, detail, left }) {
  document.body.dataset.exam = id;
  byId("name").textContent = name;
  byId("detail").textContent = detail;
  byId("left").textContent = left.is_done ? `This exam is ${left.text}` : left.text;
  byId("left").className = left.is_done ? "accepted" : "doubtful";
  byId("saved").textContent = doubt() || state.status;
  byId("saved").className = doubt() ? "error" : "";
}

export function render() {
  const { list, exam } = state;
  document.body.ariaBusy = String(state.waiting > 0);
  document.body.classList.toggle("unsure", state.isUnsure);
  document.body.classList.toggle("empty", !exam);
  drawAlerts();
  if (list) drawList(list, exam?.id ?? "");
  if (!exam) {
    byId("name").textContent = list?.is_done && list.count === 0 ? "No scans" : "Measuring…";
    return;
  }
  drawForms(exam);
  showCommentOf(exam.id);
  drawHeader(exam);
  drawViews();
  drawFinding();
  drawAssessment(exam);
  drawControls();
  drawViewer();
}
