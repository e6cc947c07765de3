// The open finding: its state, its notes, and our values beside the operator's.

/** @import { Finding, Value } from "../types.js" */

import { button, byId, element, joined, paragraphs, whenChanged } from "../dom.js";
import { findingInSight, opened, state } from "../state.js";
import { SCALE } from "../vocabulary.js";

/** @type {Record<string, string>} */
const SCALE_SOURCES = {
  "dicom-region": "the header",
  "dicom-pixel-spacing": "the header",
  flag: "the command",
  table: "the table",
  "screen-ruler": "the screen's ruler",
  "screen-calipers": "the operator's calipers",
  ruler: "a marked distance",
};

/** @type {(value: Value, hasOperators: boolean) => HTMLElement} */
function valueRow({ name, text, operators, is_main, is_drawn_length }, hasOperators) {
  const row = element("tr", "", is_main ? "main" : "");
  const heading = element("th", name.replaceAll("_", " "));
  if (is_drawn_length) {
    const remove = button("×", { action: "removeLength", quantity: name }, "remove");
    remove.ariaLabel = `Remove the drawn ${name}`;
    heading.append(remove);
  }
  row.dataset.name = name;
  row.append(heading, element("td", text, "ours"));
  if (hasOperators) row.append(element("td", operators, "theirs"));
  return row;
}

/** @type {(values: Value[], isElsewhere: boolean) => void} */
const drawValues = whenChanged((values, isElsewhere) => {
  const hasOperators = values.some((value) => value.operators);
  const rows = values.map((value) => valueRow(value, hasOperators));
  if (hasOperators) {
    const headings = element("tr");
    headings.append(element("th"), element("th", "Ours"), element("th", "Operator's", "theirs"));
    rows.unshift(headings);
  }
  byId("values").replaceChildren(...rows);
  byId("values").classList.toggle("elsewhere", isElsewhere);
});

/** @type {(notes: string[]) => void} */
const drawNotes = whenChanged((notes) => byId("notes").replaceChildren(...paragraphs(notes)));

/** @param {Finding} finding */
function whereItLies({ frame, pane }) {
  const panes = state.screen?.panes.length ?? 1;
  const inClip = state.frames > 1 && `frame ${frame}`;
  return joined([inClip, panes > 1 && `pane ${pane + 1} of ${panes}`], ", ");
}

/** @param {Finding} finding */
function factsOf({ review, status, subplane, confidence, scale_source }) {
  const isModels = confidence && review !== "corrected";
  const sureness = isModels && `confidence ${Math.round(100 * confidence)}%`;
  const scale = scale_source && `scale from ${SCALE_SOURCES[scale_source] ?? scale_source}`;
  return joined([review ?? status, subplane, sureness, scale]);
}

export function drawFinding() {
  const { finding } = opened();
  const where = whereItLies(finding);
  const number = finding.number && `Scan ${finding.number}`;
  byId("scan-name").textContent = joined([number, finding.name, where]);

  const hasDraft = state.draft !== null && state.draft.name !== SCALE;
  const isUnsaved = hasDraft || state.saving.length > 0;
  byId("state").textContent = isUnsaved ? "not saved yet" : factsOf(finding);
  byId("state").className = isUnsaved ? "doubtful" : (finding.review ?? finding.status);
  if (isUnsaved) {
    const { values = [], problem = "" } = state.preview ?? {};
    drawValues(values, false);
    drawNotes(problem ? [problem] : []);
  } else if (findingInSight()) {
    drawValues(finding.values, false);
    drawNotes(finding.notes);
  } else {
    drawValues(finding.values, true);
    drawNotes([`These values belong to ${where}, not to what is shown.`]);
  }
}
