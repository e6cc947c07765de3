// Moving shapes by their handles, in square pixels. Only the server measures them.

/** @import { Box, Ellipse, Point, Segment, Shape } from "./types.js" */

const SHORTEST_PX = 4;
/** The short axis of an ellipse that was just drawn, as a share of its long one. */
const USUAL_ROUNDNESS = 0.85;
const BETWEEN_AXES_DEGREES = 45;
const OUTLINE_POINTS = 96;
/** Where each of an ellipse's four handles lies, from the direction of its first axis. */
const HANDLE_DEGREES = [0, 180, 90, 270];

/** @param {number} degrees */
const radians = (degrees) => (degrees * Math.PI) / 180;

/** @type {(shape: Shape) => shape is Segment} */
export const isSegment = (shape) => "x1" in shape;

/** @type {(from: Point, to: Point) => number} */
export const distance = (from, to) => Math.hypot(to[0] - from[0], to[1] - from[1]);

/** @type {(from: Point, to: Point) => Point} */
export const middle = (from, to) => [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2];

/** @type {(from: Point, to: Point) => Point} */
export const offset = (from, to) => [to[0] - from[0], to[1] - from[1]];

/** @type {(point: Point, by: Point) => Point} */
export const shifted = (point, by) => [point[0] + by[0], point[1] + by[1]];

/** @type {(from: Point, to: Point) => number} */
const directionDegrees = (from, to) =>
  (Math.atan2(to[1] - from[1], to[0] - from[0]) * 180) / Math.PI;

/** @type {(from: Point, to: Point) => Segment} */
const segment = ([x1, y1], [x2, y2]) => ({ x1, y1, x2, y2 });

/** @type {(ellipse: Ellipse, degrees: number) => Point} */
function pointOn({ cx, cy, a, b, angle_deg }, degrees) {
  const along = a * Math.cos(radians(degrees));
  const across = b * Math.sin(radians(degrees));
  const cosine = Math.cos(radians(angle_deg));
  const sine = Math.sin(radians(angle_deg));
  return [cx + along * cosine - across * sine, cy + along * sine + across * cosine];
}

/**
 * The two ends of each axis, and then the centre.
 * @type {(shape: Shape) => Point[]}
 */
export function handles(shape) {
  if (isSegment(shape)) {
    /** @type {Point[]} */
    const [start, end] = [
      [shape.x1, shape.y1],
      [shape.x2, shape.y2],
    ];
    return [start, end, middle(start, end)];
  }
  return [...HANDLE_DEGREES.map((degrees) => pointOn(shape, degrees)), [shape.cx, shape.cy]];
}

/**
 * Points along it. Those of an ellipse end where they began.
 * @type {(shape: Shape) => Point[]}
 */
export function outline(shape) {
  if (isSegment(shape)) return handles(shape).slice(0, 2);
  const length = OUTLINE_POINTS + 1;
  return Array.from({ length }, (_, count) => pointOn(shape, (360 * count) / OUTLINE_POINTS));
}

/** @type {(shape: Shape) => Point} */
export function highestPoint(shape) {
  return outline(shape).reduce((highest, point) => (point[1] < highest[1] ? point : highest));
}

/**
 * A point on it that is clear of its handles, and so of the other calipers that share those.
 * @type {(shape: Shape) => Point}
 */
export function sidePoint(shape) {
  if (!isSegment(shape)) return pointOn(shape, BETWEEN_AXES_DEGREES);
  const [start, , centre] = handles(shape);
  return middle(start, centre);
}

/** @type {(shape: Shape, centre: Point) => Shape} */
function centredAt(shape, centre) {
  if (!isSegment(shape)) return { ...shape, cx: centre[0], cy: centre[1] };
  const [start, end, oldCentre] = handles(shape);
  const by = offset(oldCentre, centre);
  return segment(shifted(start, by), shifted(end, by));
}

/**
 * As with calipers, an end moves while the opposite end stays. The centre moves the whole.
 * @type {(shape: Shape, index: number, point: Point) => Shape}
 */
export function withHandleAt(shape, index, point) {
  const points = handles(shape);
  if (index === points.length - 1) return centredAt(shape, point);
  const isFirstEnd = index % 2 === 0;
  const fixed = points[isFirstEnd ? index + 1 : index - 1];
  const length = distance(fixed, point);
  if (length < SHORTEST_PX) return shape;
  if (isSegment(shape)) return isFirstEnd ? segment(point, fixed) : segment(fixed, point);
  const [cx, cy] = middle(fixed, point);
  const axis = index < 2 ? "a" : "b";
  const angle_deg = directionDegrees(fixed, point) - HANDLE_DEGREES[index];
  return { ...shape, cx, cy, [axis]: length / 2, angle_deg };
}

/** @type {(shape: Shape, point: Point) => number} */
export function nearestHandle(shape, point) {
  const distances = handles(shape).map((handle) => distance(handle, point));
  return distances.indexOf(Math.min(...distances));
}

/**
 * A line between two points, or an ellipse with its long axis there.
 * @type {(isLine: boolean, from: Point, to: Point) => Shape}
 */
export function spanning(isLine, from, to) {
  if (isLine) return segment(from, to);
  const [cx, cy] = middle(from, to);
  const a = Math.max(SHORTEST_PX, distance(from, to) / 2);
  return { cx, cy, a, b: USUAL_ROUNDNESS * a, angle_deg: directionDegrees(from, to) };
}

/**
 * The ends of a level line through a box's middle, as long as a share of its shorter side.
 * @type {(box: Box, share: number) => [Point, Point]}
 */
export function middleSpan({ left, top, right, bottom }, share) {
  const [x, y] = middle([left, top], [right, bottom]);
  const reach = (share * Math.min(right - left, bottom - top)) / 2;
  return [
    [x - reach, y],
    [x + reach, y],
  ];
}

/** @type {(box: Box, point: Point) => boolean} */
export function holds({ left, top, right, bottom }, [x, y]) {
  return left <= x && x < right && top <= y && y < bottom;
}
