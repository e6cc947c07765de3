// Downloading the open exam's reports, and choosing their chart.

import { download } from "../start/downloading.js";
import { textOf } from "./api.js";
import { commentForReport } from "./comments.js";
import { input } from "./dom.js";
import { unsavedForms } from "./forms.js";
import { reload } from "./showing.js";
import { examPath, opened, state, update } from "./state.js";
import { inTurn, onExam } from "./turns.js";

/** @type {(kind: string, fetus: string) => string} */
function reportPath(kind, fetus) {
  return examPath(`/report/${kind}`, {
    fetus,
    comment: commentForReport(),
    ...(input("identify").checked && { identify: "1" }),
    stamp: opened().exam.stamp,
  });
}

/**
 * It takes its turn after the edits before it, but holds up none while it is made.
 * @type {(kind: string, fetus: string) => void}
 */
export function downloadReport(kind, fetus) {
  onExam(() => {
    const unsaved = unsavedForms();
    if (unsaved) return update({ message: `Not saved: ${unsaved}. Mend or clear that first.` });
    download(reportPath(kind, fetus)).catch((error) => update({ message: textOf(error) }));
  });
}

/** @param {string} chart */
export function setChart(chart) {
  inTurn(() => {
    update({ chart });
    return state.exam && reload();
  });
}
