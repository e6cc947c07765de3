// Keeping up with the measuring, with other tabs, and with a review that has stopped.

/** @import { Exam, ExamList } from "./types.js" */

import { json, textOf } from "./api.js";
import { isTouching } from "./gestures.js";
import { openExam } from "./moving.js";
import { firstRowWanted } from "./panels/list.js";
import { adopt } from "./showing.js";
import { examPath, listQuery, state, update } from "./state.js";
import { inTurn } from "./turns.js";

const POLL_MS = 800;
const FIRST_POLL_MS = 40;
/** A small folder is measured within this time, so its most doubtful exam is the first shown. */
const FIRST_EXAM_WAIT_MS = 600;
const OTHER_TAB = "This exam was changed in another tab. It is now shown as it is saved.";
const STARTED_ANEW = "The review has started anew. Load this page again to go on.";
const AWAITED = "The exam of this link is not measured yet. It opens as soon as it is.";
const UNKNOWN = "The exam of this link is not among these scans.";

let listRequests = 0;
let wasReloadAsked = false;
/** What the address names, until that is open or the reader has opened something else. */
let linked = { id: "", file: 0, finding: 0, visit: 0 };

/** The reader may refuse, to copy what is not saved, and must not be asked at every poll. */
function reloadOnce() {
  update({ outage: STARTED_ANEW });
  if (!wasReloadAsked) location.reload();
  wasReloadAsked = true;
}

export async function fetchList() {
  listRequests += 1;
  const request = listRequests;
  const place = { first: String(firstRowWanted()), open: state.exam?.id ?? "" };
  try {
    /** @type {ExamList} */
    const list = await json(`exams?${new URLSearchParams({ ...listQuery(), ...place })}`);
    if (state.list && list.run !== state.list.run) reloadOnce();
    else if (request === listRequests) update({ list, outage: "" });
  } catch (error) {
    update({ outage: textOf(error) });
  }
}

/** @param {Exam | null} shown */
function isIdleOn(shown) {
  const hasShapeInHand = state.tool !== null || state.draft !== null || isTouching();
  return state.exam === shown && state.waiting === 0 && !hasShapeInHand;
}

/** New scans of the open exam, and what another tab has saved. It never holds up the reader. */
async function catchUp() {
  const shown = state.exam;
  if (!shown || !isIdleOn(shown) || state.outage === STARTED_ANEW) return;
  /** @type {Exam | null} */
  const exam = await json(examPath()).catch(() => null);
  if (!exam || !isIdleOn(shown)) return;
  if (!state.isUnsure && JSON.stringify(exam) === JSON.stringify(shown)) return;
  if (!state.isUnsure && exam.stamp !== shown.stamp) {
    const visit = state.visit + 1;
    update({ warning: OTHER_TAB, picked: null, visit, arrivedAt: performance.now() });
  }
  await inTurn(() => adopt(exam));
}

function readAddress() {
  const [id, file, finding] = location.hash.slice(1).split("/");
  linked = { id, file: Number(file), finding: Number(finding), visit: state.visit };
}

/** @param {boolean} wasAllMeasured */
async function openLinked(wasAllMeasured) {
  if (linked.visit !== state.visit) linked.id = "";
  if (!linked.id) return;
  /** @type {ExamList | null} */
  const list = await json(`exams?search=${encodeURIComponent(linked.id)}`).catch(() => null);
  if (!list) return;
  const { id, file, finding } = linked;
  const isListed = list.exams.some((row) => row.id === id);
  if (!isListed && !wasAllMeasured) return update({ message: AWAITED });
  linked.id = "";
  if (isListed) await openExam(id, { file, finding });
  else update({ warning: UNKNOWN, message: "" });
}

export async function follow() {
  const startedAt = performance.now();
  readAddress();
  window.addEventListener("hashchange", readAddress);
  for (;;) {
    await fetchList();
    const { exams = [], is_done = false } = state.list ?? {};
    await openLinked(is_done);
    const hasWaited = is_done || performance.now() - startedAt > FIRST_EXAM_WAIT_MS;
    const mayOpenFirst = !state.exam && !linked.id && state.waiting === 0;
    if (mayOpenFirst && hasWaited && exams.length > 0) await openExam(exams[0].id);
    else await catchUp();
    const isStarting = !state.exam && !is_done && !linked.id && !state.outage;
    await new Promise((resume) => window.setTimeout(resume, isStarting ? FIRST_POLL_MS : POLL_MS));
  }
}
