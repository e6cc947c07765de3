// The values beside the image, as the server worded them, and the dates that it needs.

import { byId, element } from "./dom.js";

const datesByExam = new Map();
let currentExam = null;

export function showAlert(message) {
  Object.assign(byId("alert"), { textContent: message, hidden: !message });
}

export function showFinding(finding) {
  const confidence = !finding.review && finding.confidence && `confidence ${Math.round(100 * finding.confidence)}%`;
  const facts = [finding.review ?? finding.status, finding.subplane, confidence, finding.scale_source];
  byId("name").textContent = finding.source.split(/[\\/]/).slice(-2).join("/");
  Object.assign(byId("state"), { textContent: facts.filter(Boolean).join(" · "), className: facts[0] });
  byId("values").replaceChildren(
    ...finding.values.flatMap((value) => [element("dt", value.name), element("dd", value.text, value.is_main ? "main" : "")]),
  );
  byId("notes").replaceChildren(...[finding.message, ...finding.notes].filter(Boolean).map((text) => element("p", text)));
}

export function showExam(exam) {
  byId("exam").hidden = !exam;
  if (!exam) return;
  byId("headlines").replaceChildren(
    ...exam.headlines.flatMap(({ label, value, detail }) => [element("dt", label), Object.assign(element("dd", value), { title: detail })]),
  );
  byId("lines").replaceChildren(
    ...exam.lines.map((line) => {
      const row = element("tr");
      row.append(element("th", line.name), element("td", line.value), element("td", line.centile));
      return row;
    }),
  );
  byId("flags").replaceChildren(
    ...exam.conflicts.map((text) => element("p", text, "conflict")),
    ...exam.warnings.map((text) => element("p", text)),
  );
}

/** Dates belong to one exam, and must not follow the reader to the next patient. */
export function switchDatesTo(exam) {
  if (exam === currentExam) return;
  const form = byId("dates");
  datesByExam.set(currentExam, Object.fromEntries(new FormData(form)));
  const { kind = "lmp", when = "", scan_date = "" } = datesByExam.get(exam) ?? {};
  for (const [name, value] of Object.entries({ kind, when, scan_date })) form.elements[name].value = value;
  currentExam = exam;
}

export function datesQuery() {
  const { kind, when, ...rest } = Object.fromEntries(new FormData(byId("dates")));
  return new URLSearchParams({ [kind]: when, ...rest });
}
