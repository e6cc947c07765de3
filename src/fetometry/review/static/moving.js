// Going to another exam, scan, frame or pane. None of this saves anything.

import * as api from "./api.js";
import { isAt, listedFindings, state, update } from "./state.js";
import { examPath, move, show } from "./turns.js";

export const listQuery = () => ({ search: state.search, ...(state.onlyLeft ? { left: 1 } : {}) });

function firstToSee({ findings }) {
  const waiting = findings.filter((finding) => finding.is_waiting);
  return waiting.find((finding) => finding.is_unconfirmed) ?? waiting[0] ?? findings[0];
}

/** Only the next exam's picture is fetched ahead. Its values are asked for when it is opened. */
async function lookAhead() {
  const { exam } = await api.json(examPath("/neighbour", listQuery()));
  const finding = exam && firstToSee(exam);
  if (finding?.has_image) await api.frame(finding.file, finding.frame);
}

async function showExam(exam, place) {
  await show(exam, exam.findings.find(isAt(place)) ?? firstToSee(exam));
  setTimeout(() => lookAhead().catch(() => {}));
}

export function openExam(id, place) {
  return move(async () => {
    const exam = await api.json(`exams/${id}?chart=${state.chart}`);
    if (exam.findings.length) await showExam(exam, place);
  });
}

export function stepExam(step) {
  move(async () => {
    const { exam } = await api.json(examPath("/neighbour", { ...listQuery(), ...(step < 0 ? { back: 1 } : {}) }));
    if (exam) await showExam(exam);
    else update({ message: `This is the ${step < 0 ? "first" : "last"} exam in the list.` });
  });
}

export function openFinding(place) {
  move(() => {
    const finding = state.exam.findings.find(isAt(place));
    return finding && show(state.exam, finding);
  });
}

export function stepFinding(step) {
  move(() => {
    const findings = listedFindings();
    const finding = findings[findings.findIndex(isAt(state.place)) + step];
    return finding && show(state.exam, finding);
  });
}

/** Within the exam only: the next patient is always the reader's own step. */
export function nextWaiting() {
  const { findings } = state.exam;
  const at = findings.findIndex(isAt(state.place));
  const finding = [...findings.slice(at + 1), ...findings.slice(0, at)].find((other) => other.is_waiting);
  return finding && show(state.exam, finding);
}

function showPlace(frame, pane) {
  const { file, finding } = state.place;
  const there = state.exam.findings.find((other) => other.file === file && other.frame === frame && other.pane === pane);
  return show(state.exam, { file, finding: there?.finding ?? finding, frame, pane });
}

/** `choose` gives the frame, from the one that is shown by its turn. */
export function goToFrame(choose) {
  move(() => {
    const frame = Math.max(0, Math.min((state.screen?.frames ?? 1) - 1, choose(state.place.frame)));
    return state.screen && frame !== state.place.frame && showPlace(frame, state.place.pane);
  });
}

export function goToPane(choose) {
  move(() => state.screen?.panes.length > 1 && showPlace(state.place.frame, choose(state.place.pane) % state.screen.panes.length));
}
