// Moving shapes by their handles, in square pixels. Only the server measures them.

import { vocabulary } from "./api.js";

const LEAST_PX = 2;
const STRUCTURES = Object.values(vocabulary.planes).flat();
export const isSegment = (shape) => "x1" in shape;

export function pointOn({ cx, cy, a, b, angle_deg }, turn) {
  const angle = (angle_deg * Math.PI) / 180;
  const [along, across] = [a * Math.cos(turn), b * Math.sin(turn)];
  return [cx + along * Math.cos(angle) - across * Math.sin(angle), cy + along * Math.sin(angle) + across * Math.cos(angle)];
}

/** The ends of each axis, then the centre. */
export function handles(shape) {
  if (isSegment(shape)) {
    const { x1, y1, x2, y2 } = shape;
    return [[x1, y1], [x2, y2], [(x1 + x2) / 2, (y1 + y2) / 2]];
  }
  return [...[0, 2, 1, 3].map((quarter) => pointOn(shape, (quarter * Math.PI) / 2)), [shape.cx, shape.cy]];
}

/** As with calipers, an end moves while the opposite end stays. */
export function withHandleAt(shape, index, [x, y]) {
  const points = handles(shape);
  if (index === points.length - 1) {
    const [dx, dy] = [x - points[index][0], y - points[index][1]];
    if (!isSegment(shape)) return { ...shape, cx: x, cy: y };
    return { x1: shape.x1 + dx, y1: shape.y1 + dy, x2: shape.x2 + dx, y2: shape.y2 + dy };
  }
  const [fixedX, fixedY] = points[index ^ 1];
  const length = Math.hypot(x - fixedX, y - fixedY);
  if (length < 2 * LEAST_PX) return shape;
  if (isSegment(shape)) return { ...shape, [`x${index + 1}`]: x, [`y${index + 1}`]: y };
  const direction = (Math.atan2(y - fixedY, x - fixedX) * 180) / Math.PI;
  return {
    ...shape,
    cx: (x + fixedX) / 2,
    cy: (y + fixedY) / 2,
    [index < 2 ? "a" : "b"]: length / 2,
    angle_deg: direction - [0, 180, 90, 270][index],
  };
}

export function nearestHandle(shape, [x, y]) {
  const distances = handles(shape).map((point) => Math.hypot(point[0] - x, point[1] - y));
  return distances.indexOf(Math.min(...distances));
}

/** A structure with its long axis between two points. Anything else is a line. */
export function spanning(name, [x1, y1], [x2, y2]) {
  if (STRUCTURES.find((structure) => structure.name === name)?.is_line ?? true) return { x1, y1, x2, y2 };
  const a = Math.max(2 * LEAST_PX, Math.hypot(x2 - x1, y2 - y1) / 2);
  const angle_deg = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
  return { cx: (x1 + x2) / 2, cy: (y1 + y2) / 2, a, b: 0.85 * a, angle_deg };
}
