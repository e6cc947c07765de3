// The list of findings, least certain first. Only the rows in sight are in the document.

import { byId, element } from "./dom.js";

const ROW_PX = 48;
const DOUBTFUL = 0.6;
const isSame = (row, other) => row.number === other?.number && row.finding === other.finding;
const inOrder = (a, b) => a.certainty - b.certainty || a.number - b.number || a.finding - b.finding;

export class List {
  #files = new Map();
  #rows = [];
  #selected = null;
  #onOpen;

  constructor(onOpen) {
    this.#onOpen = onOpen;
    byId("list").addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(byId("list"));
    for (const filter of [byId("filter-plane"), byId("filter-status")]) {
      filter.addEventListener("change", () => {
        this.#arrange();
        filter.blur();
        if (this.#rows.length && !this.#rows.some((row) => isSame(row, this.#selected))) onOpen(this.#rows[0]);
      });
    }
  }

  get fileCount() {
    return this.#files.size;
  }

  rowsOf(number) {
    return this.#files.get(number) ?? [];
  }

  update(files) {
    for (const rows of files) this.#files.set(rows[0].number, rows);
    if (files.length) this.#arrange();
  }

  select(row) {
    this.#selected = row;
    const [list, top] = [byId("list"), ROW_PX * this.#rows.findIndex((other) => isSame(other, row))];
    if (top >= 0) list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_PX - list.clientHeight));
    this.#draw();
  }

  /** The neighbour in the order, even if a filter now hides the selected row. */
  neighbour(step) {
    if (!this.#selected) return this.#rows[0];
    if (step > 0) return this.#rows.find((row) => inOrder(row, this.#selected) > 0);
    return this.#rows.findLast((row) => inOrder(row, this.#selected) < 0);
  }

  nextUnreviewed() {
    const waiting = this.#rows.filter((row) => !row.review && !isSame(row, this.#selected));
    return waiting.find((row) => inOrder(row, this.#selected) > 0) ?? waiting[0];
  }

  #arrange() {
    const [plane, status] = [byId("filter-plane").value, byId("filter-status").value];
    this.#rows = [...this.#files.values()]
      .flat()
      .filter((row) => (!plane || row.plane === plane) && ["", row.status, row.review ?? "unreviewed"].includes(status))
      .sort(inOrder);
    byId("rows").style.height = `${this.#rows.length * ROW_PX}px`;
    this.#draw();
  }

  #node(row, position) {
    const node = element("div", "", "row");
    const isPlain = row.status === "measured" && !row.review;
    const mark = isPlain ? `${Math.round(100 * row.certainty)}%` : (row.review ?? row.status);
    const tone = isPlain && row.certainty < DOUBTFUL ? "doubtful" : (row.review ?? row.status);
    const detail = [row.plane, row.summary].filter(Boolean).join(" · ");
    node.append(element("span", row.name), element("span", mark, tone), element("small", detail));
    node.style.top = `${position * ROW_PX}px`;
    Object.assign(node, { role: "option", ariaSelected: isSame(row, this.#selected), title: row.name });
    node.addEventListener("pointerdown", () => this.#onOpen(row));
    return node;
  }

  #draw() {
    const first = Math.floor(byId("list").scrollTop / ROW_PX);
    const shown = this.#rows.slice(first, first + Math.ceil(byId("list").clientHeight / ROW_PX) + 1);
    byId("rows").replaceChildren(...shown.map((row, offset) => this.#node(row, first + offset)));
  }
}
