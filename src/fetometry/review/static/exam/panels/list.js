// The list of exams. It has room for all of them, and rows for those near where it is scrolled.

/** @import { ExamList, Row } from "../types.js" */

import { button, byId, element, whenChanged } from "../dom.js";

/** As in the style sheet. */
const ROW_HEIGHT_PX = 48;
/** The server sends three times as many rows, so there are this many to spare on either side. */
const ROWS_A_STEP = 100;

const scroller = byId("list");
const rows = byId("rows");
/** @type {Map<string, HTMLElement>} */
let shownRows = new Map();
let revealedId = "";

/** @param {number} number */
const counted = (number) => number.toLocaleString("en");

export function firstRowWanted() {
  const step = Math.floor(scroller.scrollTop / ROW_HEIGHT_PX / ROWS_A_STEP);
  return Math.max(0, step - 1) * ROWS_A_STEP;
}

/** @param {ExamList} list */
function progress({ is_done, failure, files, total, count, exams_left }) {
  if (failure) return `Stopped after ${counted(files)} of ${counted(total)} files`;
  if (!is_done) return `Measuring ${counted(files)} of ${counted(total)} files`;
  if (count === 0) return "There are no scans";
  if (exams_left === 0) return "All done";
  return `${counted(exams_left)} of ${counted(count)} exams left`;
}

/** @param {Row} row */
function rowNode({ id, name, detail, concern, left, is_done }) {
  const node = button("", { action: "openExam", exam: id }, "row");
  node.append(element("span", name), element("span", left, is_done ? "accepted" : ""));
  const otherConcern = concern === left ? "" : concern;
  node.append(element("small", detail), element("small", otherConcern, "doubtful"));
  return node;
}

/**
 * Rows that have not changed stay in place, since laying out all of them takes over a frame.
 * @type {(exams: Row[], first: number, found: number) => void}
 */
const drawRows = whenChanged((exams, first, found) => {
  const keyed = exams.map((exam) => {
    const key = JSON.stringify(exam);
    return /** @type {const} */ ([key, shownRows.get(key) ?? rowNode(exam)]);
  });
  const wanted = new Map(keyed);
  for (const [key, node] of shownRows) {
    if (!wanted.has(key)) node.remove();
  }
  [...wanted.values()].forEach((node, index) => {
    if (rows.children[index] !== node) rows.insertBefore(node, rows.children[index] ?? null);
  });
  shownRows = wanted;
  rows.style.paddingTop = `${first * ROW_HEIGHT_PX}px`;
  rows.style.height = `${found * ROW_HEIGHT_PX}px`;
});

/** @param {number} place */
function scrollToRow(place) {
  const top = place * ROW_HEIGHT_PX;
  const leastScroll = top + ROW_HEIGHT_PX - scroller.clientHeight;
  scroller.scrollTop = Math.min(top, Math.max(leastScroll, scroller.scrollTop));
}

/** @type {(list: ExamList, openId: string) => void} */
export function drawList(list, openId) {
  byId("progress").textContent = progress(list);
  byId("none-found").hidden = list.found > 0 || list.count === 0;
  drawRows(list.exams, list.first, list.found);
  for (const row of shownRows.values()) {
    const isOpen = String(row.dataset.exam === openId);
    if (row.ariaCurrent !== isOpen) row.ariaCurrent = isOpen;
  }
  const isNewlyOpen = list.open?.id === openId && openId !== revealedId;
  if (list.open && isNewlyOpen && scroller.clientHeight > 0) {
    revealedId = openId;
    scrollToRow(list.open.place);
  }
}
