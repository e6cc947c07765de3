// The page of an open export's tables and reports.

/** @import { AboutExport } from "./types.js" */

import { json, textOf } from "../exam/api.js";
import { byId, showText } from "../exam/dom.js";
import { download } from "./downloading.js";
import { element } from "./elements.js";
import { pause } from "./requests.js";
import { progressText } from "./wording.js";

const POLL_MS = 1000;

const chartField = byId("chart", HTMLSelectElement);
const identifyField = byId("identify", HTMLInputElement);
const nameInIndexField = byId("name-in-index", HTMLInputElement);
let shownNotes = "";

function chosenOptions() {
  return new URLSearchParams({ chart: chartField.value });
}

function updateLinks() {
  // The cohort's pages link to each other with no query, so their chart is in their path.
  const chart = encodeURIComponent(chartField.value);
  const query = nameInIndexField.checked ? "?identify=1" : "";
  byId("cohort", HTMLAnchorElement).href = `cohort/${chart}/index.html${query}`;
  byId("audit", HTMLAnchorElement).href = `audit?${chosenOptions()}`;
}

/** @param {AboutExport} summary */
function render(summary) {
  const hasScans = summary.total > 0;
  showText("name", summary.name);
  showText("progress", progressText(summary));
  byId("to-start").hidden = !summary.has_start_page;
  for (const part of document.querySelectorAll(".needs-scans")) {
    part.toggleAttribute("hidden", !hasScans);
  }
  byId("no-sheet").hidden = Boolean(summary.sheet);
  byId("sheet").hidden = !summary.sheet;
  showText("sheet-name", `What was read of ${summary.sheet}`);
  if (shownNotes !== summary.sheet_notes.join()) {
    shownNotes = summary.sheet_notes.join();
    const notes = summary.sheet_notes.map((note) => element("li", {}, note));
    byId("sheet-notes").replaceChildren(...notes);
  }
}

for (const offer of document.querySelectorAll("button[data-download]")) {
  offer.addEventListener("click", () => {
    const options = chosenOptions();
    if (identifyField.checked) options.set("identify", "1");
    showText("problem", "");
    download(`${offer.getAttribute("data-download")}?${options}`).catch((error) =>
      showText("problem", textOf(error)),
    );
  });
}
chartField.onchange = updateLinks;
nameInIndexField.onchange = updateLinks;

for (;;) {
  try {
    /** @type {AboutExport} */
    const summary = await json("export");
    if (!chartField.length) {
      chartField.append(...summary.charts.map((name) => new Option(name)));
      updateLinks();
    }
    render(summary);
    showText("stopped", "");
  } catch (error) {
    showText("stopped", textOf(error));
  }
  await pause(POLL_MS);
}
