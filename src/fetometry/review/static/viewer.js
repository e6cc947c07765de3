// The image with its calipers, and how it is zoomed and panned.

import { byId, svgElement } from "./dom.js";
import { handles, isSegment, pointOn } from "./shapes.js";
import { findingInSight, shownShapes, state } from "./state.js";

const OUTLINE_POINTS = 96;
const svg = byId("viewer");
let [zoom, origin, isFitted, shownFile] = [1, [0, 0], true, null];

// The centre of the first pixel is (0, 0), half a pixel in from the image's corner.
const corner = () => [0.5, (state.screen?.aspect ?? 1) / 2];
export const toScreen = (point) => point.map((along, axis) => origin[axis] + (along + corner()[axis]) * zoom);
export const toImage = (point) => point.map((along, axis) => (along - origin[axis]) / zoom - corner()[axis]);

export function fit() {
  isFitted = true;
  drawViewer();
}

export function panBy(dx, dy) {
  origin = [origin[0] + dx, origin[1] + dy];
  isFitted = false;
  drawViewer();
}

export function zoomBy(factor, about = [svg.clientWidth / 2, svg.clientHeight / 2]) {
  const change = Math.min(40, Math.max(0.05, zoom * factor)) / zoom;
  zoom *= change;
  panBy(...origin.map((along, axis) => (along - about[axis]) * (change - 1)));
}

const path = (points, className = "") => svgElement("path", { d: `M${points.map(toScreen).join("L")}`, class: className });

function shapeNode(name, shape, className, hasHandles) {
  const group = svgElement("g", { class: className });
  const points = handles(shape);
  group.append(path(points.slice(0, 2), "axis"));
  if (!isSegment(shape)) {
    const turns = Array.from({ length: OUTLINE_POINTS + 1 }, (_, n) => (2 * Math.PI * n) / OUTLINE_POINTS);
    group.append(path(turns.map((turn) => pointOn(shape, turn))), path(points.slice(2, 4), "axis"));
  }
  points.forEach((point, index) => {
    const [cx, cy] = toScreen(point);
    const arm = index === points.length - 1 ? 3 : 7;
    const isPicked = state.picked?.name === name && state.picked.index === index;
    group.append(svgElement("path", { d: `M${cx - arm} ${cy}h${2 * arm}M${cx} ${cy - arm}v${2 * arm}`, "stroke-width": 2 }));
    if (hasHandles) group.append(svgElement("circle", { cx, cy, r: 12, class: `handle${isPicked ? " picked" : ""}`, "data-name": name, "data-index": index }));
  });
  return group;
}

function paneNode({ left, top, right, bottom }) {
  const [[x, y], [farX, farY]] = [toScreen([left, top]), toScreen([right - 1, bottom - 1])];
  return svgElement("rect", { x, y, width: farX - x, height: farY - y, class: "pane" });
}

export function drawViewer() {
  const { screen, place, exam, tool } = state;
  const image = byId("image");
  if (image.getAttribute("href") !== (screen?.url ?? "data:,")) image.setAttribute("href", screen?.url ?? "data:,");
  image.setAttribute("visibility", screen ? "visible" : "hidden");
  svg.classList.toggle("drawing", Boolean(tool));
  if (!screen) return byId("calipers").replaceChildren();
  if (isFitted || shownFile !== place.file) {
    const { width, height } = svg.getBoundingClientRect();
    zoom = Math.min(width / screen.width, height / screen.height);
    [origin, isFitted, shownFile] = [[(width - screen.width * zoom) / 2, (height - screen.height * zoom) / 2], true, place.file];
  }
  const placing = { x: origin[0], y: origin[1], width: screen.width * zoom, height: screen.height * zoom };
  for (const [name, value] of Object.entries(placing)) image.setAttribute(name, value);
  const own = findingInSight();
  const beside = exam.findings.filter((other) => other !== own && other.file === place.file && other.frame === place.frame);
  const className = tool?.kind === "scale" ? "scale" : own?.review === "rejected" ? "faded" : "";
  byId("calipers").replaceChildren(
    ...(screen.panes.length > 1 ? [paneNode(screen.panes[place.pane])] : []),
    ...beside.flatMap((other) => Object.values(other.shapes).map((shape) => shapeNode("", shape, "faded", false))),
    ...Object.entries(shownShapes()).map(([name, shape]) => shapeNode(name, shape, className, tool?.kind !== "draw")),
  );
}

new ResizeObserver(drawViewer).observe(svg);
