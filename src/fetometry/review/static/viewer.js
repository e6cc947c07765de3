// The image, its calipers, and what the pointer does to them.

import { byId, svgElement } from "./dom.js";
import { handles, isSegment, pointOn } from "./shapes.js";

const OUTLINE_POINTS = 96;
const LEAST_DRAG_PX = 3;

export class Viewer {
  #svg = byId("viewer");
  #size = [1, 1];
  #aspect = 1;
  #zoom = 1;
  #origin = [0, 0];
  #isFitted = true;
  #scene = { shapes: {} };

  /** `editor` hears of drags: moveHandle, sketch and release. */
  constructor(editor) {
    new ResizeObserver(() => this.#isFitted && this.fit()).observe(this.#svg);
    this.#svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 500), this.#onScreen(event));
    });
    this.#svg.addEventListener("pointerdown", (event) => event.button === 0 && this.#drag(event, editor));
  }

  #onScreen({ clientX, clientY }) {
    const box = this.#svg.getBoundingClientRect();
    return [clientX - box.left, clientY - box.top];
  }

  // The centre of the first pixel is (0, 0), half a pixel in from the image's corner.
  #toScreen([x, y]) {
    return [this.#origin[0] + (x + 0.5) * this.#zoom, this.#origin[1] + (y + 0.5) * this.#zoom * this.#aspect];
  }

  #toImage([x, y]) {
    return [(x - this.#origin[0]) / this.#zoom - 0.5, (y - this.#origin[1]) / this.#zoom / this.#aspect - 0.5];
  }

  #drag(down, editor) {
    const { name, index } = down.target.dataset;
    const start = this.#onScreen(down);
    const grip = name && this.#toScreen(handles(this.#scene.shapes[name])[index]);
    const listening = new AbortController();
    let last = null;
    const move = (event) => {
      const now = this.#onScreen(event);
      const [dx, dy] = [now[0] - start[0], now[1] - start[1]];
      if (!last && Math.hypot(dx, dy) < LEAST_DRAG_PX) return;
      if (name) editor.moveHandle(name, Number(index), this.#toImage([grip[0] + dx, grip[1] + dy]));
      else if (this.#scene.isDrawing) editor.sketch(this.#toImage(start), this.#toImage(now));
      else this.panBy(now[0] - (last ?? start)[0], now[1] - (last ?? start)[1]);
      last = now;
    };
    const end = () => {
      listening.abort();
      if (last && (name || this.#scene.isDrawing)) editor.release();
      else if (name) editor.pick(name, Number(index));
    };
    this.#svg.setPointerCapture(down.pointerId);
    this.#svg.addEventListener("pointermove", move, { signal: listening.signal });
    this.#svg.addEventListener("lostpointercapture", end, { signal: listening.signal });
  }

  showImage(image, aspect = 1) {
    byId("image").setAttribute("href", image?.src ?? "data:,");
    byId("image").setAttribute("visibility", image ? "visible" : "hidden");
    this.#size = image ? [image.naturalWidth, image.naturalHeight] : [1, 1];
    this.#aspect = aspect;
  }

  fit() {
    const { width, height } = this.#svg.getBoundingClientRect();
    const [columns, rows] = [this.#size[0], this.#size[1] * this.#aspect];
    this.#zoom = Math.min(width / columns, height / rows);
    this.#origin = [(width - columns * this.#zoom) / 2, (height - rows * this.#zoom) / 2];
    this.#isFitted = true;
    this.draw();
  }

  zoomBy(factor, about = [this.#svg.clientWidth / 2, this.#svg.clientHeight / 2]) {
    const change = Math.min(40, Math.max(0.05, this.#zoom * factor)) / this.#zoom;
    this.#zoom *= change;
    this.panBy(...this.#origin.map((origin, axis) => (origin - about[axis]) * (change - 1)));
  }

  panBy(dx, dy) {
    this.#origin = [this.#origin[0] + dx, this.#origin[1] + dy];
    this.#isFitted = false;
    this.draw();
  }

  #path(points, className = "") {
    return svgElement("path", { d: `M${points.map((point) => this.#toScreen(point)).join("L")}`, class: className });
  }

  #shapeNode(name, shape) {
    const { picked, isFaded } = this.#scene;
    const group = svgElement("g", { class: name === "ruler" ? name : isFaded ? "faded" : "" });
    const points = handles(shape);
    group.append(this.#path(points.slice(0, 2), "axis"));
    if (!isSegment(shape)) {
      const turns = Array.from({ length: OUTLINE_POINTS + 1 }, (_, n) => (2 * Math.PI * n) / OUTLINE_POINTS);
      group.append(this.#path(turns.map((turn) => pointOn(shape, turn))), this.#path(points.slice(2, 4), "axis"));
    }
    points.forEach((point, index) => {
      const [cx, cy] = this.#toScreen(point);
      const arm = index === points.length - 1 ? 3 : 7;
      const state = picked?.name === name && picked.index === index ? "handle picked" : "handle";
      group.append(
        svgElement("path", { d: `M${cx - arm} ${cy}h${2 * arm}M${cx} ${cy - arm}v${2 * arm}`, "stroke-width": 2 }),
        svgElement("circle", { cx, cy, r: 12, class: state, "data-name": name, "data-index": index }),
      );
    });
    return group;
  }

  draw(scene = this.#scene) {
    this.#scene = scene;
    const [x, y] = this.#origin;
    const placing = { x, y, width: this.#size[0] * this.#zoom, height: this.#size[1] * this.#zoom * this.#aspect };
    for (const [name, value] of Object.entries(placing)) byId("image").setAttribute(name, value);
    this.#svg.classList.toggle("drawing", Boolean(scene.isDrawing));
    byId("calipers").replaceChildren(...Object.entries(scene.shapes).map((entry) => this.#shapeNode(...entry)));
  }
}
