// The page of an open export's tables and reports.

/** @import { ExportSummary } from "./types.js" */

import { download } from "./downloading.js";
import { byId, element, say } from "./elements.js";
import { get, messageOf, pause } from "./requests.js";
import { progressText } from "./wording.js";

const POLL_MS = 1000;

const chartField = byId("chart", HTMLSelectElement);
const identifyField = byId("identify", HTMLInputElement);
let shownNotes = "";

function chosenOptions() {
  return new URLSearchParams({ chart: chartField.value });
}

function updateLinks() {
  // The cohort's pages link to each other with no query, so their chart is in their path.
  const chart = encodeURIComponent(chartField.value);
  byId("cohort", HTMLAnchorElement).href = `cohort/${chart}/index.html`;
  byId("audit", HTMLAnchorElement).href = `audit?${chosenOptions()}`;
}

/** @param {ExportSummary & { has_start_page: boolean }} summary */
function render(summary) {
  const hasScans = summary.total > 0;
  say("name", summary.name);
  say("progress", progressText(summary));
  byId("to-start", HTMLElement).hidden = !summary.has_start_page;
  for (const part of document.querySelectorAll(".needs-scans")) {
    part.toggleAttribute("hidden", !hasScans);
  }
  byId("no-sheet", HTMLElement).hidden = Boolean(summary.sheet);
  byId("sheet", HTMLElement).hidden = !summary.sheet;
  say("sheet-name", `What was read of ${summary.sheet}`);
  if (shownNotes !== summary.sheet_notes.join()) {
    shownNotes = summary.sheet_notes.join();
    const notes = summary.sheet_notes.map((note) => element("li", {}, note));
    byId("sheet-notes", HTMLElement).replaceChildren(...notes);
  }
}

for (const offer of document.querySelectorAll("button[data-download]")) {
  offer.addEventListener("click", () => {
    const options = chosenOptions();
    if (identifyField.checked) options.set("identify", "1");
    say("problem", "");
    download(`${offer.getAttribute("data-download")}?${options}`).catch((error) =>
      say("problem", messageOf(error)),
    );
  });
}
chartField.onchange = updateLinks;

for (;;) {
  try {
    const summary = await get("export");
    if (!chartField.length) {
      /** @type {string[]} */
      const charts = summary.charts;
      chartField.append(...charts.map((name) => new Option(name)));
      updateLinks();
    }
    render(summary);
    say("stopped", "");
  } catch (error) {
    say("stopped", messageOf(error));
  }
  await pause(POLL_MS);
}
