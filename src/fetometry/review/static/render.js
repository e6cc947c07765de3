// The page as a function of its state.

import { thumbnail, vocabulary } from "./api.js";
import { byId, element } from "./dom.js";
import { canEdit, findingInSight, isAt, listedFindings, openFinding, state } from "./state.js";
import { drawViewer } from "./viewer.js";

const drawnFrom = new Map();
const count = (number) => number.toLocaleString("en");
const paragraphs = (texts, className = "") => texts.map((text) => element("p", text, className));

/** Redraw a part only when its inputs change, so that typing, scrolling and clicks survive. */
function part(draw, ...inputs) {
  const key = JSON.stringify(inputs);
  if (drawnFrom.get(draw) !== key) draw(...inputs);
  drawnFrom.set(draw, key);
}

function progress({ is_done, files, total, count: exams, exams_left, views_left }) {
  if (!is_done) return `Measuring ${count(files)} of ${count(total)} files`;
  return views_left ? `${count(views_left)} views left, in ${count(exams_left)} of ${count(exams)} exams` : "All done: every view is reviewed";
}

function rowNode({ id, name, detail, concern, left }) {
  const row = element("button", "", "row");
  row.append(element("span", name), element("span", left ? `${left} left` : "done", left ? "" : "accepted"));
  row.append(element("small", detail), element("small", concern, "doubtful"));
  row.dataset.exam = id;
  return row;
}

let rowsShown = new Map();

/** Rows that have not changed stay in place, since laying out all of them takes longer than a frame. */
function drawList(exams, found) {
  const keys = exams.map((exam) => JSON.stringify(exam));
  rowsShown = new Map(keys.map((key, n) => [key, rowsShown.get(key) ?? rowNode(exams[n])]));
  const more = found - exams.length;
  const wanted = [...rowsShown.values(), ...paragraphs(found ? (more ? [`${count(more)} more. Search for one.`] : []) : ["No exam fits."])];
  const list = byId("list");
  for (const node of [...list.children]) if (!wanted.includes(node)) node.remove();
  wanted.forEach((node, n) => list.children[n] === node || list.insertBefore(node, list.children[n] ?? null));
}

function markOpenExam(id) {
  for (const row of rowsShown.values()) {
    if ((row.ariaCurrent === "true") !== (row.dataset.exam === id)) row.ariaCurrent = row.dataset.exam === id;
  }
}

function card(finding, isOpen) {
  const { file, revision, plane, summary, is_used, is_unconfirmed, chosen, review, counts_for, has_image } = finding;
  const node = element("button", "", `card${is_used ? " used" : ""}`);
  const mark = [counts_for, chosen ? "chosen" : is_used && "used", is_unconfirmed ? "confirm?" : review].filter(Boolean).join(" · ");
  const picture = Object.assign(element("img"), { alt: "" });
  if (has_image) picture.dataset.path = `files/${file}/thumbnails/${finding.finding}?${revision}`;
  node.append(picture, element("span", finding.values.length ? summary : `${plane ?? ""} ${summary}`), element("small", mark || "\u00a0", is_unconfirmed ? "doubtful" : review));
  Object.assign(node.dataset, { file, finding: finding.finding });
  return Object.assign(node, { title: finding.name, ariaCurrent: isOpen });
}

/** One at a time, so that they never hold up the next scan. */
async function loadThumbnails(pictures) {
  for (const picture of pictures) {
    if (picture.isConnected) await thumbnail(picture.dataset.path).then(({ url }) => (picture.src = url), () => {});
  }
}

function drawViews(findings, hidden, showsOthers) {
  const toggle = element("button", showsOthers ? "Hide other scans" : `${hidden} other scans`, "card");
  toggle.dataset.action = "others";
  byId("views").replaceChildren(...findings.map((finding) => card(finding, false)), ...(hidden || showsOthers ? [toggle] : []));
  loadThumbnails(byId("views").querySelectorAll("img[data-path]"));
}

function markOpenView(place) {
  for (const node of byId("views").querySelectorAll("[data-file]")) {
    node.ariaCurrent = isAt(place)({ file: Number(node.dataset.file), finding: Number(node.dataset.finding) });
    if (node.ariaCurrent === "true") node.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

function drawFinding(finding, draftValues, place, frames, panes) {
  const { name, number, review, status, subplane, confidence, scale_source } = finding;
  const isInSight = finding.frame === place.frame && finding.pane === place.pane;
  const where = [frames > 1 && `frame ${finding.frame}`, panes > 1 && `pane ${finding.pane + 1} of ${panes}`].filter(Boolean).join(", ");
  const facts = [draftValues ? "not saved yet" : (review ?? status), subplane, confidence && review !== "corrected" && `confidence ${Math.round(100 * confidence)}%`, scale_source];
  byId("scan-name").textContent = [number && `Scan ${number}`, name, where].filter(Boolean).join(" · ");
  Object.assign(byId("state"), { textContent: facts.filter(Boolean).join(" · "), className: draftValues ? "doubtful" : facts[0] });
  byId("values").className = isInSight || draftValues ? "" : "elsewhere";
  byId("values").replaceChildren(
    ...(draftValues ?? finding.values).flatMap((value) => [element("dt", value.name), element("dd", value.text, value.is_main ? "main" : "")]),
  );
  const elsewhere = `These values belong to ${where}, not to what is shown. Choose a plane to measure here.`;
  byId("notes").replaceChildren(...paragraphs(isInSight ? finding.notes : [elsewhere]));
}

function fetusNode({ fetus, headlines, lines, flags, possible_flags, conflicts, notes }, isAlone) {
  const node = element("div", "", "fetus");
  const [list, table, report] = [element("dl", "", "headlines"), element("table"), element("button", isAlone ? "Report" : `Report, ${fetus ?? "unassigned"}`)];
  list.append(...headlines.flatMap(({ label, value, detail }) => [element("dt", label), Object.assign(element("dd", value), { title: detail })]));
  for (const line of [{ name: "", value: "Value", centile: "Centile", z_score: "z" }, ...lines]) {
    const row = element("tr", "", line.is_flagged ? "flagged" : "");
    const value = [line.value, line.mark].filter(Boolean).join(", ");
    row.append(element("th", line.name.replaceAll("_", " ")), ...[value, line.centile, line.z_score].map((text) => element(line.name ? "td" : "th", text)));
    table.append(Object.assign(row, { title: line.basis ?? "" }));
  }
  Object.assign(report.dataset, { report: "html", fetus: fetus ?? "" });
  if (!isAlone) node.append(element("h3", fetus ? `Fetus ${fetus}` : "Not assigned to a fetus"), report);
  node.append(...paragraphs(flags, "flag"), ...paragraphs(possible_flags.map((text) => `Possible flag. ${text}`), "conflict"), ...paragraphs(conflicts, "conflict"), list, table, ...paragraphs(notes));
  return node;
}

function drawAssessment(fetuses, problem, chart) {
  byId("fetuses").replaceChildren(...fetuses.map((fetus) => fetusNode(fetus, fetuses.length === 1)), ...paragraphs(problem ? [problem] : []));
  byId("report").disabled = fetuses.length !== 1;
  byId("growth").hidden = !chart;
  byId("growth-title").textContent = chart?.title ?? "";
  if (chart) byId("growth-plot").src = `data:image/svg+xml,${encodeURIComponent(chart.svg.trim())}`;
}

function drawDates(id, dates, headerDate) {
  const form = byId("dates");
  const isTyping = (field) => form.dataset.exam === id && field === document.activeElement && field.value !== field.dataset.sent;
  for (const [name, value] of Object.entries(dates)) {
    const field = form.elements[name];
    const keepsKind = name === "kind" && !dates.when && form.dataset.exam === id;
    if (!isTyping(field) && !keepsKind) field.value = field.dataset.sent = value;
  }
  if (form.dataset.exam !== id) byId("comment").value = ""; // It is about one patient.
  form.dataset.exam = id;
  form.elements.scan_date.placeholder = headerDate || "YYYY-MM-DD";
}

function drawControls() {
  const { screen, place, tool, undoable } = state;
  const finding = findingInSight();
  const structures = vocabulary.planes[openFinding().plane] ?? [];
  const isOn = canEdit() || (state.isMoving && Boolean(screen));
  const needs = {
    accept: finding, reject: finding, reset: finding?.review, choose: finding?.values.length, draw: structures.length,
    drawOuter: structures.length > 1, scale: screen?.panes[place.pane].can_be_scaled, measureHere: screen?.frames > 1 && !finding, nextPane: screen?.panes.length > 1,
  };
  const pressed = { draw: tool?.structure === structures.at(-1)?.name && tool, drawOuter: structures.length > 1 && tool?.structure === structures[0].name, scale: tool?.kind === "scale", choose: finding?.chosen };
  for (const button of document.querySelectorAll("[data-plane], [data-action]")) {
    const { plane, action } = button.dataset;
    if (plane || action in needs) button.disabled = !isOn || (!plane && !needs[action]);
    if (plane || action in pressed) button.ariaPressed = Boolean(plane ? plane === (tool?.plane ?? finding?.plane) : pressed[action]);
  }
  byId("undo").disabled = !undoable.length;
  byId("accept").firstChild.textContent = finding?.is_unconfirmed ? "Confirm " : "Accept ";
  for (const name of ["fetus", "part"]) Object.assign(byId(name), { value: openFinding()[name] ?? "", disabled: !isOn || !finding });
  if (byId("scale").hidden) byId("scale-mm").value = "";
  byId("scale").hidden = tool?.kind !== "scale";
  byId("clip").style.visibility = screen?.frames > 1 ? "visible" : "hidden";
  byId("frame").max = (screen?.frames ?? 1) - 1;
  if (!state.isMoving) byId("frame").value = place.frame;
  byId("frame-number").value = place.frame;
}

export function render() {
  const { list, exam, place, screen } = state;
  document.body.ariaBusy = state.waiting > 0;
  document.body.classList.toggle("unsure", state.isUnsure);
  byId("warning").hidden = !state.warning;
  byId("warning-text").textContent = state.warning;
  Object.assign(byId("message"), { textContent: state.message || list?.failure || "", hidden: !(state.message || list?.failure) });
  if (list) {
    byId("progress").textContent = progress(list);
    part(drawList, list.exams, list.found);
    markOpenExam(exam?.id);
  }
  if (!exam) return;
  const [listed, left] = [listedFindings(), exam.findings.filter((finding) => finding.is_waiting).length];
  document.body.dataset.exam = exam.id;
  byId("name").textContent = exam.name;
  byId("detail").textContent = exam.detail;
  Object.assign(byId("left"), { textContent: left ? `${left} left` : "This exam is done", className: left ? "" : "accepted" });
  byId("saved").textContent = state.isUnsure ? "Not sure what is saved" : state.saved;
  byId("dates-problem").textContent = state.datesProblem;
  part(drawViews, listed, exam.findings.length - listed.length, state.showsOthers);
  part(markOpenView, place, listed);
  part(drawFinding, openFinding(), state.draft && state.tool?.kind !== "scale" ? (state.draftValues ?? []) : null, place, screen?.frames ?? 1, screen?.panes.length ?? 1);
  part(drawAssessment, exam.fetuses, exam.problem, exam.chart);
  part(drawDates, exam.id, exam.dates, exam.header_date);
  drawControls();
  drawViewer();
}
