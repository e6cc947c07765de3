// The image with its calipers, and how it lies in the viewer.

/** @import { Box, Point, Screen, Shape, Viewport } from "./types.js" */

import { byId, setAttributes, svgElement } from "./dom.js";
import { handles, highestPoint, isSegment, outline, sidePoint } from "./geometry.js";
import { findingInSight, opened, shownShapes, state } from "./state.js";
import { fitted, inViewer, onImage, panned, panToReveal, zoomed } from "./viewport.js";
import { drawableOf, SCALE } from "./vocabulary.js";

const END_ARM_PX = 7;
const CENTRE_ARM_PX = 3;
const GRIP_RADIUS_PX = matchMedia("(pointer: coarse)").matches ? 20 : 12;
const LABEL_RISE_PX = 14;

export const svg = byId("viewer", SVGSVGElement);
const image = byId("image", SVGImageElement);
const calipers = byId("calipers", SVGGElement);

/** @type {Viewport} */
let viewport = { zoom: 1, origin: [0, 0] };
let isFitted = true;
let shownFile = -1;

const aspect = () => state.screen?.aspect ?? 1;

/** @param {Point} point */
export const toViewer = (point) => inViewer(viewport, aspect(), point);

/** @param {Point} point */
export const toImage = (point) => onImage(viewport, aspect(), point);

/** @param {(before: Viewport) => Viewport} change */
export function changeViewport(change) {
  viewport = change(viewport);
  isFitted = false;
  drawViewer();
}

export function fit() {
  isFitted = true;
  drawViewer();
}

/** @param {Point} by */
export const panBy = (by) => changeViewport((before) => panned(before, by));

/**
 * @param {number} factor
 * @param {Point} about
 */
export function zoomBy(factor, about = [svg.clientWidth / 2, svg.clientHeight / 2]) {
  changeViewport((before) => zoomed(before, factor, about));
}

/** @param {Point} point On the image. All of a fitted one is in sight already. */
export function reveal(point) {
  if (!isFitted) panBy(panToReveal(toViewer(point), svg.getBoundingClientRect()));
}

/** @type {(points: Point[], className?: string) => SVGElement} */
function path(points, className = "") {
  return svgElement("path", { d: `M${points.map(toViewer).join("L")}`, class: className });
}

/** @type {(point: Point, armPx: number) => SVGElement} */
function cross(point, armPx) {
  const [x, y] = toViewer(point);
  const d = `M${x - armPx} ${y}h${2 * armPx}M${x} ${y - armPx}v${2 * armPx}`;
  return svgElement("path", { d, class: "cross" });
}

/** @type {(text: string, point: Point, risePx: number) => SVGElement} */
function label(text, point, risePx) {
  const [x, y] = toViewer(point);
  const node = svgElement("text", { x, y: y - risePx });
  node.textContent = text;
  return node;
}

/** @type {(name: string, shape: Shape, className: string) => SVGElement} */
function shapeNode(name, shape, className) {
  const points = handles(shape);
  const ends = points.slice(0, -1);
  const group = svgElement("g", { class: className });
  group.append(path(ends.slice(0, 2), "axis"));
  if (!isSegment(shape)) group.append(path(outline(shape)), path(ends.slice(2), "axis"));
  group.append(...ends.map((end) => cross(end, END_ARM_PX)));
  group.append(cross(points[ends.length], CENTRE_ARM_PX));
  group.append(label(drawableOf(name).label, highestPoint(shape), LABEL_RISE_PX));
  return group;
}

/** @type {(name: string, shape: Shape) => SVGElement[]} */
function gripNodes(name, shape) {
  const { picked } = state;
  return handles(shape).map((point, index) => {
    const [cx, cy] = toViewer(point);
    const isPicked = picked?.name === name && picked.index === index;
    const data = { "data-name": name, "data-index": index };
    const className = isPicked ? "handle picked" : "handle";
    return svgElement("circle", { cx, cy, r: GRIP_RADIUS_PX, class: className, ...data });
  });
}

/** @param {{label: string, shape: Shape}} caliper */
function operatorsNode({ label: name, shape }) {
  const group = svgElement("g", { class: "operators" });
  const text = `operator ${name}`.trim();
  group.append(path(outline(shape)), label(text, sidePoint(shape), -2 * LABEL_RISE_PX));
  return group;
}

/** @param {Box} pane */
function paneNode({ left, top, right, bottom }) {
  const [x, y] = toViewer([left, top]);
  const [farX, farY] = toViewer([right - 1, bottom - 1]);
  return svgElement("rect", { x, y, width: farX - x, height: farY - y, class: "pane" });
}

/** The other panes' findings, and the operator's calipers. */
function backgroundNodes() {
  const { exam, place } = opened();
  const own = findingInSight();
  const onFrame = exam.findings.filter(
    ({ file, frame }) => file === place.file && frame === place.frame,
  );
  const others = onFrame.filter((finding) => finding !== own);
  const shapes = others.flatMap((finding) => Object.entries(finding.shapes));
  return [
    ...shapes.map(([name, shape]) => shapeNode(name, shape, "faded")),
    ...(own?.calipers ?? []).map(operatorsNode),
  ];
}

/** While a tool is in hand, only its own shape has handles, so a drag elsewhere draws. */
function editableNodes() {
  const { tool, draft } = state;
  const shapes = Object.entries(shownShapes());
  const isRejected = findingInSight()?.review === "rejected" && !draft;
  const className = tool === SCALE ? "scale" : "";
  const gripped = shapes.filter(([name]) => !tool || name === draft?.name);
  return [
    ...shapes.map(([name, shape]) => shapeNode(name, shape, isRejected ? "faded" : className)),
    ...gripped.flatMap(([name, shape]) => gripNodes(name, shape)),
  ];
}

/** @type {(screen: Screen, file: number) => void} */
function placeImage(screen, file) {
  if (image.getAttribute("href") !== screen.url) image.setAttribute("href", screen.url);
  isFitted ||= file !== shownFile;
  shownFile = file;
  if (isFitted) viewport = fitted(screen, svg.getBoundingClientRect());
  const { zoom, origin } = viewport;
  const [x, y] = origin;
  setAttributes(image, { x, y, width: screen.width * zoom, height: screen.height * zoom });
}

export function drawViewer() {
  const { screen, place, tool } = state;
  image.setAttribute("visibility", screen ? "visible" : "hidden");
  svg.classList.toggle("drawing", tool !== null);
  if (!screen || !place) return calipers.replaceChildren();
  placeImage(screen, place.file);
  const openPane = screen.panes.length > 1 ? [paneNode(screen.panes[place.pane])] : [];
  calipers.replaceChildren(...openPane, ...backgroundNodes(), ...editableNodes());
}

new ResizeObserver(drawViewer).observe(svg);
