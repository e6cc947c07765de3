// The dialog in which a folder, a zip or a sheet is chosen. A browser's own would not tell its path.

/** @import { ListedPath, FolderListing, ListingReply, NamedPath } from "./types.js" */

import { textOf } from "../exam/api.js";
import { byId, showText } from "../exam/dom.js";
import { button, element } from "./elements.js";
import { post } from "./requests.js";
import { counted } from "./wording.js";

const dialog = byId("chooser", HTMLDialogElement);
const pathField = byId("path", HTMLInputElement);
const wantedField = byId("wanted", HTMLInputElement);
const folderButton = byId("take-folder", HTMLButtonElement);
const KIND_NAMES = { folder: "Folder", zip: "Zip", sheet: "Sheet" };

/** @type {FolderListing | null} */
let shown = null;
let onlySheets = false;
let latestRequest = 0;
/** @type {string | null} */
let chosen = null;

/** @param {string} path */
function take(path) {
  chosen = path;
  dialog.close();
}

/** @param {ListedPath} choice */
function row({ name, path, kind }) {
  const made = button("", () => (kind === "folder" ? show(path) : take(path)));
  made.append(element("span", {}, name), element("small", {}, KIND_NAMES[kind]));
  made.className = kind;
  return made;
}

/** @param {FolderListing} listing */
function remarksOn({ choices, unlisted, other_files }) {
  const remarks = [];
  if (unlisted) remarks.push(`${unlisted.toLocaleString("en")} more. Find one by its name.`);
  if (!choices.length && wantedField.value) remarks.push("No name here fits.");
  if (other_files) remarks.push(`This folder holds ${counted(other_files, "other file")}.`);
  if (!choices.length && !remarks.length) remarks.push("This folder is empty.");
  return remarks.join(" ");
}

/**
 * @param {FolderListing} listing
 * @param {NamedPath[]} places
 */
function render(listing, places) {
  const list = byId("choices");
  const hadFocus = list.contains(document.activeElement);
  shown = listing;
  pathField.value = listing.path;
  pathField.scrollLeft = pathField.scrollWidth;
  byId("up", HTMLButtonElement).disabled = !listing.parent;
  const placeButtons = places.map(({ name, path }) => button(name, () => show(path)));
  byId("places").replaceChildren(...placeButtons);
  const choices = listing.choices.filter(({ kind }) => !(onlySheets && kind === "zip"));
  list.replaceChildren(...choices.map(row));
  list.scrollTop = 0;
  if (hadFocus) (list.querySelector("button") ?? folderButton).focus();
  showText("chooser-remarks", remarksOn(listing));
}

/**
 * A file's path is taken at once.
 * @param {string} path
 * @param {string} wanted
 */
async function show(path, wanted = "") {
  latestRequest += 1;
  const ownRequest = latestRequest;
  wantedField.value = wanted;
  pathField.value = path; // At once, or a quick click would open the folder above.
  try {
    /** @type {ListingReply} */
    const reply = await post("listing", { path, wanted });
    if (ownRequest !== latestRequest) return;
    showText("chooser-problem", "");
    if ("file" in reply) take(reply.file);
    else render(reply.listing, reply.places);
  } catch (error) {
    if (ownRequest === latestRequest) showText("chooser-problem", textOf(error));
  }
}

byId("path-form", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  show(pathField.value);
};
byId("up", HTMLButtonElement).onclick = () => shown?.parent && show(shown.parent);
byId("close-chooser", HTMLButtonElement).onclick = () => dialog.close();
wantedField.oninput = () => shown && show(shown.path, wantedField.value);
folderButton.onclick = async () => {
  // A typed path is tried first, so that a slip can be mended in place.
  if (pathField.value !== shown?.path) await show(pathField.value);
  if (dialog.open && shown && pathField.value === shown.path) take(shown.path);
};

/**
 * @param {"export" | "sheet"} what
 * @returns {Promise<string | null>} Its path, or null if the user gave up.
 */
export async function choose(what) {
  onlySheets = what === "sheet";
  chosen = null;
  folderButton.hidden = onlySheets;
  showText(
    "chooser-title",
    onlySheets ? "Choose a sheet of visits" : "Choose a folder, zip or sheet",
  );
  await show(shown?.path ?? "");
  dialog.showModal();
  await new Promise((resume) => dialog.addEventListener("close", resume, { once: true }));
  return chosen;
}
