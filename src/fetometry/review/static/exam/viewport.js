// How an image lies in the viewer: fitted, zoomed and panned.

/** @import { Point, Size, Viewport } from "./types.js" */

import { distance, middle, offset, shifted } from "./geometry.js";

const LEAST_ZOOM = 0.05;
const MOST_ZOOM = 40;
/** A handle is kept this far inside the viewer, and so clear of the bars along its top. */
const MARGIN_PX = 80;

/** @type {(value: number, least: number, most: number) => number} */
export const clamped = (value, least, most) => Math.min(most, Math.max(least, value));

/**
 * The centre of the first pixel is (0, 0), half a pixel in from the image's corner.
 * @type {(viewport: Viewport, aspect: number, point: Point) => Point}
 */
export function inViewer({ zoom, origin }, aspect, [x, y]) {
  return shifted(origin, [(x + 1 / 2) * zoom, (y + aspect / 2) * zoom]);
}

/** @type {(viewport: Viewport, aspect: number, point: Point) => Point} */
export function onImage({ zoom, origin }, aspect, point) {
  const [x, y] = offset(origin, point);
  return [x / zoom - 1 / 2, y / zoom - aspect / 2];
}

/** @type {(image: Size, viewer: Size) => Viewport} */
export function fitted(image, viewer) {
  const zoom = Math.min(viewer.width / image.width, viewer.height / image.height);
  const left = (viewer.width - image.width * zoom) / 2;
  const top = (viewer.height - image.height * zoom) / 2;
  return { zoom, origin: [left, top] };
}

/** @type {(viewport: Viewport, by: Point) => Viewport} */
export const panned = ({ zoom, origin }, by) => ({ zoom, origin: shifted(origin, by) });

/**
 * What lies under the point `about` stays there.
 * @type {(viewport: Viewport, factor: number, about: Point) => Viewport}
 */
export function zoomed(viewport, factor, about) {
  const zoom = clamped(viewport.zoom * factor, LEAST_ZOOM, MOST_ZOOM);
  const change = zoom / viewport.zoom;
  const [x, y] = offset(about, viewport.origin);
  return { zoom, origin: shifted(about, [x * change, y * change]) };
}

/**
 * The image follows two fingers.
 * @type {(viewport: Viewport, before: Point[], after: Point[]) => Viewport}
 */
export function pinched(viewport, [oldFirst, oldSecond], [first, second]) {
  const factor = Math.max(1, distance(first, second)) / Math.max(1, distance(oldFirst, oldSecond));
  const oldMiddle = middle(oldFirst, oldSecond);
  return panned(zoomed(viewport, factor, oldMiddle), offset(oldMiddle, middle(first, second)));
}

/**
 * The least pan that brings a point of the viewer well into sight.
 * @type {(point: Point, viewer: Size) => Point}
 */
export function panToReveal(point, { width, height }) {
  const margin = Math.min(MARGIN_PX, width / 4, height / 4);
  const x = clamped(point[0], margin, width - margin);
  const y = clamped(point[1], margin, height - margin);
  return offset(point, [x, y]);
}
