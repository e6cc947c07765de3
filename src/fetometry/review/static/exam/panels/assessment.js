// What the exam comes to: what it lacks, its flags, its weight, its centiles and its chart.

/** @import { Exam, Fetus, Line } from "../types.js" */

import { button, byId, element, joined, paragraphs, showText, whenChanged } from "../dom.js";

const CLOSED = "Somebody has said that no answer can be had.";

/** @param {Fetus["headlines"]} headlines */
function headlinesNode(headlines) {
  const list = element("dl", "", "headlines");
  for (const { label, value, detail } of headlines) {
    const valueNode = element("dd", value);
    valueNode.title = detail;
    list.append(element("dt", label), valueNode);
  }
  return list;
}

/** @param {Line} line */
function lineNode({ name, value, mark, centile, z_score, basis, is_flagged }) {
  const row = element("tr", "", is_flagged ? "flagged" : "");
  const cells = [joined([value, mark], ", "), centile, z_score].map((text) => element("td", text));
  row.append(element("th", name.replaceAll("_", " ")), ...cells);
  row.title = basis;
  return row;
}

/** @param {Line[]} lines */
function tableNode(lines) {
  const headings = element("tr");
  headings.append(...["", "Value", "Centile", "z"].map((text) => element("th", text)));
  const table = element("table");
  table.append(headings, ...lines.map(lineNode));
  table.hidden = lines.length === 0;
  return table;
}

/** @param {string | null} fetus */
function headingNode(fetus) {
  const heading = element("div", "", "fetus-heading");
  const report = button("Report", { action: "report", report: "html", fetus: fetus ?? "" });
  heading.append(element("h3", fetus ? `Fetus ${fetus}` : "Not assigned to a fetus"), report);
  return heading;
}

/** @type {(assessed: Fetus, isAlone: boolean) => HTMLElement} */
function fetusNode(assessed, isAlone) {
  const node = element("div", "", "fetus");
  if (!isAlone) node.append(headingNode(assessed.fetus));
  node.append(
    ...paragraphs(assessed.conflicts, "conflict"),
    headlinesNode(assessed.headlines),
    tableNode(assessed.lines),
    ...paragraphs(assessed.notes, "note"),
  );
  return node;
}

/**
 * Each text once, and with its fetus's letter unless it holds for them all.
 * @type {(fetuses: Fetus[], textsOf: (fetus: Fetus) => string[]) => string[]}
 */
function ofAllFetuses(fetuses, textsOf) {
  /** @param {string} text */
  const isOfAll = (text) => fetuses.every((fetus) => textsOf(fetus).includes(text));
  const texts = fetuses.flatMap((each) =>
    textsOf(each).map((text) => (isOfAll(text) ? text : joined([each.fetus, text], ": "))),
  );
  return [...new Set(texts)];
}

/**
 * Every fetus's flags come first, so that the second twin's are not out of sight.
 * @param {Fetus[]} fetuses
 */
function flagNodes(fetuses) {
  const flags = ofAllFetuses(fetuses, (fetus) => fetus.flags);
  const possible = ofAllFetuses(fetuses, (fetus) => fetus.possible_flags);
  const possibleFlags = possible.map((text) => `Possible flag. ${text}`);
  return [...paragraphs(flags, "flag"), ...paragraphs(possibleFlags, "conflict")];
}

/** @type {(fetuses: Fetus[], problem: string | null) => void} */
const drawFetuses = whenChanged((fetuses, problem) => {
  const nodes = fetuses.map((fetus) => fetusNode(fetus, fetuses.length === 1));
  byId("fetuses").replaceChildren(
    ...flagNodes(fetuses),
    ...nodes,
    ...paragraphs(problem ? [problem] : [], "conflict"),
  );
  byId("report").hidden = fetuses.length !== 1;
});

/** @type {(chart: Exam["chart"]) => void} */
const drawChart = whenChanged((chart) => {
  byId("growth").hidden = !chart;
  if (!chart) return;
  byId("growth-title").textContent = chart.title;
  const picture = `data:image/svg+xml,${encodeURIComponent(chart.svg.trim())}`;
  byId("growth-plot", HTMLImageElement).src = picture;
});

/** @type {(typed: Exam["typed"]) => void} */
const drawTyped = whenChanged((typed) => {
  const chips = typed.map(({ quantity, fetus, text }) => {
    const data = { action: "removeTyped", quantity, fetus: fetus ?? "" };
    const chip = button(`${joined([fetus, text], ": ")} ×`, data, "chip");
    chip.title = "Typed. Press to remove it.";
    return chip;
  });
  byId("typed").replaceChildren(...chips);
});

/** @type {(parts: Exam["other_parts"]) => void} */
const drawOtherParts = whenChanged((parts) => {
  const links = parts.map(({ part, id, name }) => {
    const text = part ? `Part ${part}: ${name}` : `As filed: ${name}`;
    return button(text, { action: "openExam", exam: id }, "chip");
  });
  byId("other-parts").replaceChildren(element("small", "Split from these scans:"), ...links);
  byId("other-parts").hidden = parts.length === 0;
});

/** @param {Exam["left"]} left */
function drawLack({ advice, is_closed }) {
  byId("lack").hidden = !advice && !is_closed;
  byId("lack-text").textContent = is_closed ? CLOSED : advice;
  byId("close").textContent = is_closed ? "Open it again" : "No answer can be had";
}

/** @param {Exam} exam */
export function drawAssessment(exam) {
  drawLack(exam.left);
  drawOtherParts(exam.other_parts);
  drawTyped(exam.typed);
  showText("discordance", exam.discordance ?? "");
  drawFetuses(exam.fetuses, exam.problem);
  drawChart(exam.chart);
}
