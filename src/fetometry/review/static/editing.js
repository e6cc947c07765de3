// Asking the server for a change. What it answers is what the page then shows.

import * as api from "./api.js";
import { nextWaiting } from "./moving.js";
import { handles, nearestHandle, spanning, withHandleAt } from "./shapes.js";
import { canEdit, findingInSight, isAt, openFinding, shownShapes, state, update } from "./state.js";
import { adopt, examPath, inTurn, move, onScan, reload, show } from "./turns.js";

/** A scan is in sight for this long before it can be passed, so a double click passes one. */
const SEEING_MS = 450;
const NOTHING_FOUND = 422;

const described = (edit) => ({ stamp: state.exam.stamp, edit: { ...state.place, ...edit } });

async function save(edit) {
  const [id, place] = [state.exam.id, state.place];
  update({ saved: "Saving…", message: "" });
  const { exam, steps } = await api.json(examPath("/edit"), described(edit));
  const undoable = steps.length ? [...state.undoable, { id, place, steps }] : state.undoable;
  Object.assign(state, { undoable, draft: null, draftValues: null, saved: steps.length ? "Saved" : "" });
  await adopt(exam);
}

export const change = (edit) => onScan(() => save(edit));

export function decide(kind) {
  const { visit } = state;
  if (!canEdit() || !findingInSight() || performance.now() - state.arrivedAt < SEEING_MS) return;
  move(async () => {
    if (state.visit !== visit || state.isUnsure) return;
    await save({ kind });
    await nextWaiting();
  });
}

export function undo() {
  move(async () => {
    const last = state.undoable.at(-1);
    if (!last) return;
    const { exam } = await api.json(`exams/${last.id}/undo?chart=${state.chart}`, { steps: last.steps }).catch((error) => {
      // Only a step that never reached the server is worth another try.
      if (error.status < 500) update({ undoable: state.undoable.slice(0, -1) });
      throw error;
    });
    state.undoable = state.undoable.slice(0, -1);
    await show(exam, exam.findings.find(isAt(last.place)) ?? exam.findings[0]);
    update({ saved: "Saved" });
  });
}

function drawingTool(plane, structure = api.vocabulary.planes[plane].at(-1).name) {
  return { kind: "draw", plane, structure };
}

export function measure(chosenPlane) {
  onScan(async () => {
    const plane = chosenPlane ?? openFinding().plane;
    if (!chosenPlane && !api.vocabulary.planes[plane]?.length) return update({ message: "Choose the plane." });
    update({ tool: null, picked: null });
    await save({ kind: "Measure", plane }).catch((error) => {
      if (error.status !== NOTHING_FOUND) throw error;
      update({ saved: "", message: `${error.message} Drag to draw it, or press Esc.`, tool: drawingTool(plane) });
    });
  });
}

function middleSpan(share) {
  const { left, top, right, bottom } = state.screen.panes[state.place.pane];
  const [x, y, reach] = [(left + right) / 2, (top + bottom) / 2, (share * Math.min(right - left, bottom - top)) / 2];
  return [[x - reach, y], [x + reach, y]];
}

/** `isOuter` draws the structure around the judged one: a chest around its heart. */
export function startDrawing(isOuter) {
  onScan(() => {
    const { plane } = openFinding();
    const structures = api.vocabulary.planes[plane] ?? [];
    if (!structures.length) return update({ message: "Choose the plane first." });
    update({ tool: drawingTool(plane, structures.at(isOuter ? 0 : -1).name), picked: null, message: "" });
  });
}

export function startScale() {
  onScan(() => {
    const line = spanning("scale", ...middleSpan(0.3));
    if (state.screen.panes[state.place.pane].can_be_scaled) update({ tool: { kind: "scale", line }, picked: null, message: "" });
  });
}

export function setScale(text) {
  const [line, mm] = [state.tool?.line, Number(text.replace(",", ".").replace(/\s*mm$/, ""))];
  if (!(mm > 0)) return update({ message: "Type the marked distance as a number of millimetres." });
  if (line) onScan(() => save({ kind: "SetScale", line, mm }).then(() => update({ tool: null, picked: null })));
}

export const cancel = () => update({ tool: null, draft: null, draftValues: null, picked: null, message: "" });

const drawn = (shapes) => ({ kind: "Draw", plane: state.tool?.plane ?? openFinding().plane, shapes });

let isPreviewing = false;

/** Values follow the pointer, with one request under way at a time. */
export async function sketch(draft) {
  update({ draft, saved: "" });
  if (isPreviewing || state.tool?.kind === "scale") return;
  isPreviewing = true;
  const { visit } = state;
  const { values } = await api.json(examPath("/preview"), described(drawn(draft))).catch(() => ({ values: [] }));
  isPreviewing = false;
  if (state.visit === visit && state.draft) update({ draftValues: values });
}

export function commit(shapes) {
  if (state.tool?.kind === "scale") return update({ tool: { kind: "scale", line: shapes.scale }, draft: null });
  const edit = drawn(shapes);
  onScan(() => save(edit).finally(() => update({ tool: null })));
}

/** For the keyboard: a shape in the middle of the pane, to be adjusted. */
export function confirmTool() {
  const { kind, structure } = state.tool ?? {};
  if (kind === "draw") commit({ [structure]: spanning(structure, ...middleSpan(0.5)) });
}

export function pickNextHandle() {
  onScan(() => {
    const all = Object.entries(shownShapes()).flatMap(([name, shape]) => handles(shape).map((_, index) => ({ name, index })));
    const at = all.findIndex(({ name, index }) => name === state.picked?.name && index === state.picked.index);
    update({ picked: all[(at + 1) % all.length] ?? null });
  });
}

export function nudge(dx, dy) {
  onScan(async () => {
    const { name, index } = state.picked ?? {};
    const shape = shownShapes()[name];
    if (!shape) return;
    const [x, y] = handles(shape)[index];
    const shapes = { [name]: withHandleAt(shape, index, [x + dx, y + dy]) };
    if (name === "scale") return commit(shapes);
    await save(drawn(shapes));
    // A saved ellipse may name its axes otherwise, so the handle is found again by its place.
    const saved = shownShapes()[name];
    if (state.picked) update({ picked: saved ? { name, index: nearestHandle(saved, [x + dx, y + dy]) } : null });
  });
}

/** Dates go to the exam in whose form they were typed, whatever is open by their turn. */
export function saveDates(id, dates) {
  inTurn(async () => {
    if (state.exam.id !== id) return;
    try {
      const { exam } = await api.json(examPath("/dates"), { stamp: state.exam.stamp, ...dates });
      Object.assign(state, { datesProblem: "", saved: "Saved" });
      await adopt(exam);
    } catch (error) {
      update({ datesProblem: `Not saved. ${error.message}` });
      if (error.status !== 400) throw error;
    }
  });
}

export function report(kind, query) {
  const { id } = state.exam;
  inTurn(() => {
    if (state.datesProblem) return update({ message: "The dates are not saved. Mend or clear them first." });
    return state.exam.id === id && api.download(examPath(`/report/${kind}`, { stamp: state.exam.stamp, ...query }));
  });
}

export function setChart(chart) {
  inTurn(() => Object.assign(state, { chart }).exam && reload());
}
