// Going to another exam, scan, frame or pane. None of this saves anything.

/** @import { Exam, FindingId } from "./types.js" */

import { json } from "./api.js";
import { mayLeaveExam } from "./forms.js";
import { screenOf } from "./pictures.js";
import { show } from "./showing.js";
import { examPath, hint, isAt, liesAt, listedFindings, listQuery, opened, state } from "./state.js";
import { move } from "./turns.js";
import { clamped } from "./viewport.js";

/** @param {Exam} exam */
function firstToSee({ findings }) {
  const waiting = findings.filter((finding) => finding.is_waiting);
  return waiting.find((finding) => finding.is_unconfirmed) ?? waiting.at(0) ?? findings[0];
}

/** @type {(step: number) => Promise<Exam | null>} */
async function neighbour(step) {
  const query = { ...listQuery(), ...(step < 0 && { back: "1" }) };
  /** @type {{exam: Exam | null}} */
  const { exam } = await json(examPath("/neighbour", query));
  return exam;
}

/** Only the next exam's picture is kept. Its values are asked for when it is opened. */
async function lookAhead() {
  const exam = await neighbour(1);
  const finding = exam && firstToSee(exam);
  if (finding?.has_image) await screenOf(finding.file, finding.frame);
}

/** @type {(exam: Exam, wanted?: FindingId) => Promise<void>} */
async function showExam(exam, wanted) {
  if (exam.findings.length === 0) return;
  if (state.exam && state.exam.id !== exam.id && !(await mayLeaveExam())) return;
  await show(exam, exam.findings.find(isAt(wanted)) ?? firstToSee(exam));
  window.setTimeout(() => lookAhead().catch(() => {}));
}

/** @type {(id: string, wanted?: FindingId) => Promise<unknown>} */
export function openExam(id, wanted) {
  const query = new URLSearchParams({ chart: state.chart });
  return move(async () => showExam(await json(`exams/${id}?${query}`), wanted));
}

/** @param {number} step */
export function stepExam(step) {
  move(async () => {
    const exam = await neighbour(step);
    if (exam) await showExam(exam);
    else hint(`This is the ${step < 0 ? "first" : "last"} exam in the list.`);
  });
}

/** @param {FindingId} id */
export function openFinding(id) {
  move(() => {
    const { exam } = opened();
    const finding = exam.findings.find(isAt(id));
    return finding && show(exam, finding);
  });
}

/** @param {number} step */
export function stepFinding(step) {
  move(() => {
    const { exam, place } = opened();
    const findings = listedFindings();
    const finding = findings[findings.findIndex(isAt(place)) + step];
    return finding && show(exam, finding);
  });
}

/** Within the exam only: the next patient is always the reader's own step. */
export async function showNextWaiting() {
  const { exam, place } = opened();
  const index = exam.findings.findIndex(isAt(place));
  const inOrder = [...exam.findings.slice(index + 1), ...exam.findings.slice(0, index)];
  const finding = inOrder.find((other) => other.is_waiting);
  if (finding) await show(exam, finding);
}

/** @param {{frame: number} | {pane: number}} change */
function showInFile(change) {
  const { exam, place } = opened();
  const wanted = { ...place, ...change };
  return show(exam, exam.findings.find(liesAt(wanted)) ?? wanted);
}

/** @param {(shown: number) => number} choose Gives the frame, from the one shown by its turn. */
export function goToFrame(choose) {
  if (state.frames === 1) return;
  move(() => {
    const shown = opened().place.frame;
    const frame = clamped(choose(shown), 0, state.frames - 1);
    return frame !== shown && showInFile({ frame });
  });
}

/** @param {(shown: number) => number} choose */
export function goToPane(choose) {
  move(() => {
    const count = state.screen?.panes.length ?? 1;
    return count > 1 && showInFile({ pane: choose(opened().place.pane) % count });
  });
}
