// Every action by its name. Buttons and keys both come here.

import * as deciding from "./deciding.js";
import { byId, input, select } from "./dom.js";
import { closeOrReopen, removeTypedValue } from "./forms.js";
import * as moving from "./moving.js";
import { pickNextHandle, saveNudges } from "./nudging.js";
import { downloadReport } from "./reports.js";
import { undo } from "./saving.js";
import { state, update } from "./state.js";
import * as tools from "./tools.js";
import { fit, zoomBy } from "./viewer.js";

/** @typedef {Record<string, (data: DOMStringMap) => unknown>} Actions */

const ZOOM_STEP = 1.25;
const BRIGHTNESS_STEP = 0.1;

export function brightenBy(step = 0) {
  const slider = input("brightness");
  slider.valueAsNumber += step;
  byId("image", SVGImageElement).style.filter = `brightness(${slider.value})`;
}

/** @param {boolean} isShown On a narrow screen, where the list covers the page. */
const showList = (isShown) => document.body.classList.toggle("listing", isShown);

/**
 * These leave whatever is in hand as it is.
 * @type {Actions}
 */
const LOOKING = {
  zoomIn: () => zoomBy(ZOOM_STEP),
  zoomOut: () => zoomBy(1 / ZOOM_STEP),
  fit,
  darker: () => brightenBy(-BRIGHTNESS_STEP),
  brighter: () => brightenBy(BRIGHTNESS_STEP),
  help: () => byId("help", HTMLDialogElement).showModal(),
  dismiss: () => update({ warning: "" }),
  showList: () => showList(true),
  hideList: () => showList(false),
  others: () => update({ showsOthers: !state.showsOthers }),
  nextHandle: pickNextHandle,
  cancel: tools.cancel,
};

/** @type {Actions} */
const WITH_TOOLS = {
  draw: tools.drawUsual,
  drawAnything: tools.drawAnything,
  drawChest: () => tools.drawNamed("thorax"),
  scale: tools.startScale,
  confirm: tools.confirmTool,
};

/**
 * These put a tool down first.
 * @type {Actions}
 */
const WORKING = {
  next: () => moving.stepFinding(1),
  previous: () => moving.stepFinding(-1),
  nextExam: () => moving.stepExam(1),
  previousExam: () => moving.stepExam(-1),
  openExam: ({ exam = "" }) => moving.openExam(exam).then(() => showList(false)),
  openView: ({ file, finding }) =>
    moving.openFinding({ file: Number(file), finding: Number(finding) }),
  nextPane: () => moving.goToPane((pane) => pane + 1),
  earlier: () => moving.goToFrame((frame) => frame - 1),
  later: () => moving.goToFrame((frame) => frame + 1),
  accept: () => deciding.decide("Accept"),
  reject: () => deciding.decide("Reject"),
  reset: deciding.reset,
  choose: deciding.choose,
  take: deciding.takeOperators,
  measureAs: ({ plane = "" }) => deciding.measureAs(plane),
  measureHere: deciding.measureHere,
  assign: ({ fetus = "" }) => deciding.assign(fetus),
  split: deciding.moveToOtherExam,
  removeScale: deciding.removeScale,
  removeLength: ({ quantity = "" }) => deciding.removeLength(quantity),
  removeTyped: ({ quantity = "", fetus = "" }) => removeTypedValue(quantity, fetus),
  close: closeOrReopen,
  undo,
  report: ({ report = "", fetus = "" }) => downloadReport(report, fetus),
  typeValue: () => select("quantity").focus(),
  search: () => {
    showList(true);
    input("search").focus();
  },
};

const WITHOUT_EXAM = ["openExam", "showList", "hideList", "help", "dismiss", "search"];

/** @param {string} name */
export const leavesToolInHand = (name) => name in LOOKING || name === "confirm" || name === "scale";

/** @type {(name: string, data?: DOMStringMap) => void} */
export function act(name, data = {}) {
  if (!state.exam && !WITHOUT_EXAM.includes(name)) return;
  if (!(name in LOOKING)) saveNudges();
  if (name in WORKING && state.tool) tools.cancel();
  const action = LOOKING[name] ?? WITH_TOOLS[name] ?? WORKING[name];
  action(data);
}
