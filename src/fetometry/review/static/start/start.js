// The start page: its buttons, its drop target, and its lists of open and recent exports.

/** @import { Watcher } from "./dropping.js" */
/** @import { DroppedFile, OpenExport, RecentExport, StartState } from "./types.js" */

import { json, textOf } from "../exam/api.js";
import { byId, showText } from "../exam/dom.js";
import { ask } from "./asking.js";
import { choose } from "./chooser.js";
import { droppedFiles, openCopies, pickedFiles } from "./dropping.js";
import { button, element } from "./elements.js";
import { enter, linkTo, offeredSheets, useSheet } from "./opening.js";
import { pause, post } from "./requests.js";
import { progressText } from "./wording.js";

const POLL_MS = 1000;

const controls = byId("controls", HTMLFieldSetElement);
const cancelButton = byId("cancel", HTMLButtonElement);
/** @type {StartState} */
let state = { open: [], recent: [] };
let drawnAs = "";
let hasQuit = false;

/**
 * One thing is done at a time, and what goes wrong is shown.
 * @param {string} doing
 * @param {() => Promise<unknown>} action
 */
async function attempt(doing, action) {
  controls.disabled = true;
  showText("problem", "");
  showText("doing", doing);
  try {
    await action();
  } catch (error) {
    const isCancelled = error instanceof DOMException && error.name === "AbortError";
    if (!isCancelled) showText("problem", textOf(error));
  }
  showText("doing", "");
  await refresh();
  controls.disabled = false;
}

/**
 * @param {string} path
 * @param {string | null} sheet
 */
function open(path, sheet = null) {
  return attempt("Opening…", async () => enter(await post("open", { path, sheet })));
}

/** @param {(watcher: Watcher) => Promise<DroppedFile[]>} findFiles */
function openDropped(findFiles) {
  const cancelling = new AbortController();
  /** @type {Watcher} */
  const watcher = { onProgress: (text) => showText("doing", text), signal: cancelling.signal };
  cancelButton.onclick = () => cancelling.abort();
  cancelButton.hidden = false;
  return attempt("Looking at the files…", async () => {
    try {
      const opened = await openCopies(await findFiles(watcher), watcher);
      if (!cancelling.signal.aborted) return await enter(opened);
      await post(`exports/${opened.token}/close`);
    } finally {
      cancelButton.hidden = true;
    }
  });
}

/** @param {OpenExport} scans */
async function addSheet(scans) {
  const offers = await offeredSheets(scans);
  const question = `Which sheet of visits is for ${scans.name}?`;
  const fromChooser = { path: "" };
  const answers = [...offers];
  answers.push(["Choose another…", fromChooser]);
  if (scans.sheet) answers.push(["Go on without a sheet", { path: "" }]);
  let sheet = answers.length > 1 ? await ask(question, answers) : fromChooser;
  if (sheet === fromChooser) {
    const path = await choose("sheet");
    sheet = path ? { path } : null;
  }
  if (!sheet) return;
  showText("doing", "Reading the sheet…");
  await useSheet(scans, sheet);
}

/**
 * @param {string} name
 * @param {string} sheetName
 */
function withSheetName(name, sheetName) {
  return sheetName && sheetName !== name ? `${name}, with ${sheetName}` : name;
}

/** @param {OpenExport} opened */
function openRow(opened) {
  const { token, path, has_scans } = opened;
  const place = opened.is_copy ? "A private copy, deleted when you close it" : path;
  const about = element(
    "a",
    { href: linkTo(opened), className: "about" },
    element("b", {}, withSheetName(opened.name, opened.sheet)),
    element("small", {}, place),
    element("small", { id: `progress-${token}` }),
  );
  const actions = element("div", { className: "actions" });
  if (has_scans) {
    actions.append(
      element("a", { href: linkTo(opened), className: "button" }, "Exams"),
      element("a", { href: `../${token}/results`, className: "button" }, "Tables and reports"),
      button(opened.sheet ? "Change the sheet" : "Add a sheet", () =>
        attempt("", () => addSheet(opened)),
      ),
    );
  }
  if (path) {
    actions.append(button("Read again", () => open(path, has_scans ? opened.sheet_path : null)));
  } else if (has_scans) {
    const readAgain = () => attempt("Reading…", () => post(`exports/${token}/again`));
    actions.append(button("Read again", readAgain));
  }
  actions.append(button("Close", () => attempt("Closing…", () => post(`exports/${token}/close`))));
  return element("li", {}, about, actions);
}

/** @param {RecentExport} recent */
function recentRow({ name, path, sheet, sheet_name }) {
  const about = button("", () => open(path, sheet));
  about.className = "about";
  about.append(element("b", {}, withSheetName(name, sheet_name)), element("small", {}, path));
  const forget = button("Forget", () => attempt("", () => post("forget", { path })));
  forget.ariaLabel = `Forget ${name}`;
  return element("li", {}, about, element("div", { className: "actions" }, forget));
}

/**
 * @param {string} id
 * @param {HTMLElement[]} rows
 */
function fillList(id, rows) {
  byId(`${id}-list`).replaceChildren(...rows);
  byId(id).hidden = !rows.length;
}

/** Rows are not made anew for progress alone, since a click on a replaced button is lost. */
function render() {
  const described = state.open.map(({ token, sheet, sheet_path }) => [token, sheet, sheet_path]);
  const toDraw = JSON.stringify([described, state.recent]);
  if (toDraw !== drawnAs) {
    drawnAs = toDraw;
    fillList("open", state.open.map(openRow));
    fillList("recent", state.recent.map(recentRow));
  }
  for (const opened of state.open) showText(`progress-${opened.token}`, progressText(opened));
}

async function refresh() {
  if (hasQuit) return;
  try {
    state = await json("state");
    showText("stopped", "");
    render();
  } catch (error) {
    if (!hasQuit) showText("stopped", textOf(error));
  }
}

async function quit() {
  const isMeasuring = state.open.some(({ is_done, failure }) => !is_done && !failure);
  if (isMeasuring) {
    const question = "Scans are still being measured. Next time that starts from the beginning.";
    const isSure = await ask(question, [
      ["Keep measuring", false],
      ["Quit anyway", true],
    ]);
    if (!isSure) return;
  }
  await post("quit");
  hasQuit = true;
  byId("page").hidden = true;
  byId("quit").hidden = true;
  byId("farewell").hidden = false;
}

byId("choose", HTMLButtonElement).onclick = async () => {
  const path = await choose("export");
  if (path) await open(path);
};
byId("demo", HTMLButtonElement).onclick = () =>
  attempt("Simulating the scans…", async () => enter(await post("demo")));
byId("quit", HTMLButtonElement).onclick = () =>
  quit().catch((error) => showText("problem", textOf(error)));

for (const what of ["folder", "files"]) {
  const input = byId(`picked-${what}`, HTMLInputElement);
  byId(`pick-${what}`, HTMLButtonElement).onclick = () => input.click();
  input.onchange = () => {
    const files = pickedFiles(input.files ?? []);
    input.value = "";
    if (files.length) openDropped(async () => files);
  };
}

// The whole window takes a drop. One that missed would make the browser leave for that file.
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dragging", !controls.disabled);
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (controls.disabled || hasQuit || !event.dataTransfer?.types.includes("Files")) return;
  byId("chooser", HTMLDialogElement).close();
  openDropped(droppedFiles(event.dataTransfer));
});

if (location.hash === "#closed") {
  showText("problem", "That export was closed. Open it again here.");
  history.replaceState(null, "", location.pathname);
}

while (!hasQuit) {
  await refresh();
  await pause(POLL_MS);
}
