// Wires the buttons and keys to the list and the editor, and follows the measuring.

import * as api from "./api.js";
import { byId } from "./dom.js";
import { Editor } from "./editor.js";
import { List } from "./list.js";
import { showAlert } from "./panel.js";
import { STRUCTURES } from "./shapes.js";

const PAN_PX = 40;
// A small exam is measured within this time, so its least certain scan is the first shown.
const FIRST_SCAN_WAIT_MS = 400;
const SMALL_EXAM_FILES = 100;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEYS = {
  j: "next", k: "previous", a: "accept", x: "reject", d: "draw", s: "ruler", u: "undo", r: "reset",
  h: "nextHandle", m: "measureHere", Enter: "confirm", Escape: "letGo", "?": "help",
  "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "fit", "[": "darker", "]": "brighter", ",": "earlier", ".": "later",
};

let [seen, total] = [0, 0];
const list = new List((row) => editor.inTurn(() => editor.open(row)));
const editor = new Editor(async (wasSaved) => {
  if (wasSaved) await fetchChanges();
  list.select(editor.row);
  history.replaceState(null, "", `#${editor.row.number}`);
  const next = list.neighbour(1);
  if (next && next.exam !== null) api.frameImage(next.number, next.frame).catch(() => {});
});

async function fetchChanges() {
  const changes = await api.json(`changes/${seen}`);
  if (changes.next >= seen) list.update(changes.files);
  seen = Math.max(seen, changes.next);
  total = changes.total;
  const [done, all] = [list.fileCount, total].map((count) => count.toLocaleString("en"));
  byId("progress").textContent = changes.is_done ? `${all} files` : `${done} of ${all}`;
  if (changes.failure) showAlert(changes.failure);
  return changes.is_done;
}

async function follow() {
  const started = performance.now();
  let [isOpen, wasDone] = [false, false];
  for (;;) {
    const isDone = await fetchChanges();
    const [resumed] = location.hash ? list.rowsOf(Number(location.hash.slice(1))) : [];
    if (!isOpen && list.fileCount && (isDone || total > SMALL_EXAM_FILES || performance.now() - started > FIRST_SCAN_WAIT_MS)) {
      isOpen = true;
      editor.inTurn(() => go(resumed ?? list.neighbour(1)));
    } else if (isOpen && isDone && !wasDone) editor.inTurn(() => editor.refreshExam());
    wasDone = isDone;
    await new Promise((resume) => setTimeout(resume, isOpen ? 700 : 40));
  }
}

function setBrightness(value) {
  byId("brightness").value = value;
  byId("image").style.filter = `brightness(${byId("brightness").value})`;
}

const go = (row) => row && editor.open(row);
const editing = (step) => () => editor.isEditable && step();
const actions = {
  next: () => go(list.neighbour(1)),
  previous: () => go(list.neighbour(-1)),
  accept: editing(() => editor.accept().then(() => go(list.nextUnreviewed()))),
  reject: editing(() => editor.decide("rejected").then(() => go(list.nextUnreviewed()))),
  reset: editing(() => editor.decide(null)),
  draw: editing(() => editor.useTool("draw")),
  ruler: editing(() => editor.useTool("ruler")),
  measureHere: editing(() => editor.setPlane()),
  confirm: () => editor.confirmTool(),
  letGo: () => editor.useTool(null),
  undo: () => editor.undo(),
  nextHandle: () => editor.pickNextHandle(),
  earlier: () => editor.stepFrame(-1),
  later: () => editor.stepFrame(1),
  zoomIn: () => editor.viewer.zoomBy(1.25),
  zoomOut: () => editor.viewer.zoomBy(0.8),
  fit: () => editor.viewer.fit(),
  darker: () => setBrightness(byId("brightness").valueAsNumber - 0.1),
  brighter: () => setBrightness(byId("brightness").valueAsNumber + 0.1),
  help: () => byId("help").showModal(),
};

function arrow([dx, dy], isShifted) {
  const stride = isShifted ? 10 : 1;
  if (editor.picked) return editor.nudge(dx * stride, dy * stride);
  if (isShifted) return editor.viewer.panBy(-dx * PAN_PX, -dy * PAN_PX);
  return dy ? go(list.neighbour(dy)) : editor.stepFrame(dx);
}

function stepFor({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  if (ctrlKey || metaKey || altKey) return key === "z" && actions.undo;
  if (key in ARROWS) return () => arrow(ARROWS[key], shiftKey);
  const plane = Object.keys(STRUCTURES)[key - 1];
  return plane ? editing(() => editor.setPlane(plane)) : actions[KEYS[key] ?? KEYS[key.toLowerCase()]];
}

function perform(step) {
  if (step && editor.row) editor.inTurn(step);
}

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (key === "Escape") target.blur();
  const isTyping = target.matches("select, input:not([type=range])") && key !== "Escape";
  const isNative = target.matches("input") ? key in ARROWS : target.matches("button") && key === "Enter";
  const step = !isTyping && !isNative && !byId("help").open && stepFor(event);
  if (step) event.preventDefault();
  perform(step);
});

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  const { action, plane, report, download } = button?.dataset ?? {};
  if (detail) button?.blur(); // After a real click, Enter should not press it again.
  if (action) perform(actions[action]);
  if (plane) perform(() => editor.setPlane(plane));
  if (report) perform(() => editor.report(report));
  if (download) perform(() => api.download(download));
});

byId("brightness").addEventListener("input", ({ target }) => setBrightness(target.value));
let wantedFrame = 0;
byId("frame").addEventListener("input", ({ target }) => {
  wantedFrame = target.valueAsNumber;
  perform(() => editor.showFrame(wantedFrame));
});
byId("dates").addEventListener("change", () => perform(() => editor.refreshExam()));
byId("dates").addEventListener("submit", (event) => event.preventDefault());
byId("ruler").addEventListener("submit", (event) => {
  event.preventDefault();
  byId("ruler-mm").blur();
  perform(() => editor.setRuler(Number(byId("ruler-mm").value.replace(",", "."))));
});
follow().catch((error) => showAlert(error.message));
