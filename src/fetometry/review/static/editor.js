// The open scan: its edits, and saving each of them at once.

import * as api from "./api.js";
import { byId } from "./dom.js";
import { datesQuery, showAlert, showExam, showFinding, switchDatesTo } from "./panel.js";
import { handles, spanning, withHandleAt } from "./shapes.js";
import { Viewer } from "./viewer.js";

const centreOf = ({ left, top, right, bottom }) => [(left + right) / 2, (top + bottom) / 2];

export class Editor {
  viewer = new Viewer(this);
  row = null;
  /** The finding as it is being edited, in the form of a decision. */
  draft = null;
  picked = null;
  #scan = null;
  #finding = null;
  #frame = 0;
  #tool = null;
  #ruler = null;
  #undoSteps = [];
  #queue = Promise.resolve();
  #isPreviewing = false;
  #onChange;

  /** `onChange` runs, in turn, whenever another finding is shown or this one is saved. */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** Steps run one after another, so that each save follows the revision before it. */
  inTurn(step) {
    this.#queue = this.#queue.then(step).catch((error) => showAlert(error.message));
  }

  get isEditable() {
    return Boolean(this.#scan?.screen);
  }

  get #pane() {
    return this.#scan.screen.panes[this.draft.pane];
  }

  #url(tail = "") {
    return `scans/${this.row.number}${tail}?${datesQuery()}`;
  }

  async open(row) {
    switchDatesTo(row.exam);
    const loading = api.json(`scans/${row.number}?${datesQuery()}`);
    const image = row.exam === null ? null : api.frameImage(row.number, row.frame);
    [this.#scan] = await Promise.all([loading, image]);
    this.row = row;
    this.picked = this.#tool = this.#ruler = null;
    byId("saved").textContent = "";
    showAlert("");
    this.#adopt(this.#scan.findings[row.finding] ?? this.#scan.findings[0]);
    await this.showFrame(this.draft.frame);
    this.viewer.fit();
    await this.#onChange(false);
  }

  #adopt(finding, keepsDraft = false) {
    const { frame, pane, plane, shapes } = finding;
    this.#finding = finding;
    this.row = { ...this.row, frame, finding: this.#scan.findings.indexOf(finding) };
    if (!keepsDraft) this.draft = finding.decision ?? { frame, pane, plane: plane ?? "other", shapes, replaces: plane };
    showFinding(finding);
    showExam(this.#scan.exam);
  }

  async showFrame(frame) {
    const last = (this.#scan.screen?.frames ?? 1) - 1;
    this.#frame = Math.max(0, Math.min(last, frame));
    const image = this.isEditable ? await api.frameImage(this.row.number, this.#frame) : null;
    this.viewer.showImage(image, image ? this.#pane.aspect : 1);
    Object.assign(byId("frame"), { max: last, value: this.#frame });
    byId("frame-number").value = this.#frame;
    byId("clip").hidden = !last;
    this.#render();
  }

  stepFrame(step) {
    return this.showFrame(this.#frame + step);
  }

  get #shownShapes() {
    if (this.#ruler) return { ruler: this.#ruler };
    return this.#frame === this.draft.frame ? this.draft.shapes : {};
  }

  #render() {
    const isFaded = this.#finding.review === "rejected";
    this.viewer.draw({ shapes: this.#shownShapes, picked: this.picked, isDrawing: this.#tool, isFaded });
    for (const button of document.querySelectorAll("#planes button, .actions button")) {
      const { plane, action } = button.dataset;
      button.ariaPressed = plane ? plane === this.draft.plane : action === this.#tool || null;
      button.disabled = action === "undo" ? !this.#undoSteps.length : !this.isEditable || (action === "ruler" && this.#pane.has_scale);
    }
    byId("ruler").hidden = this.#tool !== "ruler";
  }

  #decisions(verdict) {
    const others = this.#scan.findings.filter((other) => other !== this.#finding && other.decision);
    return [...others.map((other) => other.decision), ...(verdict ? [{ ...this.draft, verdict }] : [])];
  }

  #draftAmong(findings) {
    const { frame, pane } = this.draft;
    return findings.find((finding) => finding.frame === frame && finding.pane === pane) ?? findings[0];
  }

  async #store(decisions) {
    byId("saved").textContent = "Saving…";
    const sent = this.draft;
    try {
      Object.assign(this.#scan, await api.json(this.#url(), "PUT", { revision: this.#scan.revision, decisions }));
    } catch (error) {
      // Show what is really saved, if the server can still say.
      await this.open(this.row).catch(() => {});
      byId("saved").textContent = "Not saved";
      throw error;
    }
    showAlert("");
    this.#adopt(this.#draftAmong(this.#scan.findings), this.draft !== sent);
    await this.showFrame(this.draft.frame);
    await this.#onChange(true);
    byId("saved").textContent = "Saved";
  }

  /** With no verdict, the finding returns to what the model said. */
  async decide(verdict) {
    const step = { row: this.row, decisions: this.#scan.findings.flatMap((finding) => finding.decision ?? []) };
    await this.#store(this.#decisions(verdict));
    this.#undoSteps.push({ ...step, revision: this.#scan.revision });
    this.#render();
  }

  accept() {
    return this.decide(this.#finding.review === "corrected" ? "corrected" : "accepted");
  }

  async undo() {
    const step = this.#undoSteps.pop();
    if (!step) return;
    if (step.row.number !== this.row.number) await this.open(step.row);
    // Undo must not wipe out what another tab has saved since.
    this.#scan.revision = step.revision;
    await this.#store(step.decisions);
    const earlier = this.#undoSteps.findLast((other) => other.row.number === step.row.number);
    if (earlier?.revision === step.revision - 1) earlier.revision = this.#scan.revision;
  }

  async refreshExam() {
    showExam((this.#scan.exam = (await api.json(this.#url())).exam));
  }

  report(kind) {
    return api.download(this.#url(`/exam/${kind}`));
  }

  /** Ask the model for this plane on this frame. If it finds none, the reader draws it. */
  async setPlane(plane = this.draft.plane) {
    if (plane === "other") {
      this.draft = { ...this.draft, plane, shapes: {} };
      return this.decide("corrected");
    }
    const { findings } = await api.json(this.#url(`/frames/${this.#frame}/${plane}`));
    const found = findings.find((finding) => finding.status === "measured" && finding.pane === this.draft.pane);
    this.draft = { ...this.draft, plane, frame: this.#frame, shapes: found?.shapes ?? {} };
    this.picked = this.#ruler = null;
    this.#tool = found ? null : "draw";
    await this.decide("corrected");
  }

  #middleSpan(share) {
    const [x, y] = centreOf(this.#pane);
    const reach = (share * (this.#pane.right - this.#pane.left)) / 2;
    return [[x - reach, y], [x + reach, y]];
  }

  useTool(tool) {
    if (tool === "ruler" && this.#pane.has_scale) return;
    if (tool && this.draft.plane === "other") throw new Error("Choose the plane first, with the keys 1 to 4.");
    this.#tool = tool;
    this.picked = null;
    this.#ruler = tool === "ruler" ? spanning("ruler", ...this.#middleSpan(0.2)).ruler : null;
    this.#render();
  }

  confirmTool() {
    if (this.#tool === "draw") this.sketch(...this.#middleSpan(0.4));
    if (this.#tool) this.release();
  }

  setRuler(knownMm) {
    if (!(knownMm > 0)) throw new Error("Type the marked distance as a number of millimetres.");
    const { x1, y1, x2, y2 } = this.#ruler;
    this.draft = { ...this.draft, ruler_mm_per_pixel: knownMm / Math.hypot(x2 - x1, (y2 - y1) * this.#pane.aspect) };
    this.useTool(null);
    return this.decide("corrected");
  }

  pick(name, index) {
    this.picked = { name, index };
    this.#render();
  }

  pickNextHandle() {
    const all = Object.entries(this.#shownShapes).flatMap(([name, shape]) => handles(shape).map((_, index) => [name, index]));
    const at = all.findIndex(([name, index]) => name === this.picked?.name && index === this.picked.index);
    if (all.length) this.pick(...all[(at + 1) % all.length]);
  }

  async nudge(dx, dy) {
    const { name, index } = this.picked;
    const shape = this.#shownShapes[name];
    if (!shape) return;
    const [x, y] = handles(shape)[index];
    this.#reshape({ [name]: withHandleAt(shape, index, [x + dx, y + dy]) });
    if (this.#ruler) return;
    await this.decide("corrected");
  }

  #reshape(shapes) {
    if (this.#ruler) this.#ruler = Object.values(shapes)[0];
    else this.draft = { ...this.draft, shapes: { ...this.draft.shapes, ...shapes } };
    this.#render();
  }

  moveHandle(name, index, point) {
    this.#reshape({ [name]: withHandleAt(this.#shownShapes[name], index, point) });
    this.#preview();
  }

  sketch(start, end) {
    if (!this.#ruler) {
      const isAtStart = ({ left, top, right, bottom }) => left <= start[0] && start[0] < right && top <= start[1] && start[1] < bottom;
      const pane = this.#scan.screen.panes.findIndex(isAtStart);
      // A shape in another pane is a finding of its own.
      if (pane >= 0 && pane !== this.draft.pane) {
        this.#finding = this.#scan.findings.find((finding) => finding.pane === pane) ?? { review: null };
        this.draft = { ...this.draft, pane };
      }
      this.draft = { ...this.draft, frame: this.#frame };
    }
    this.#reshape(spanning(this.#ruler ? "ruler" : this.draft.plane, start, end));
    this.#preview();
  }

  release() {
    if (this.#ruler) return byId("ruler-mm").select();
    this.#tool = null;
    this.inTurn(() => this.decide("corrected"));
  }

  /** Values follow the pointer, with one request under way at a time. */
  #preview() {
    if (this.#isPreviewing || this.#ruler) return;
    this.#isPreviewing = true;
    this.inTurn(async () => {
      this.#isPreviewing = false;
      const state = await api.json(this.#url("/preview"), "POST", { decisions: this.#decisions("corrected") });
      showFinding(this.#draftAmong(state.findings));
      showExam(state.exam);
    });
  }
}
