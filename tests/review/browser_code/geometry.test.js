/** @import { Ellipse, Point, Shape } from "../../../src/fetometry/review/static/exam/types.js" */

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  distance,
  handles,
  highestPoint,
  holds,
  middleSpan,
  nearestHandle,
  outline,
  shifted,
  spanning,
  withHandleAt,
} from "../../../src/fetometry/review/static/exam/geometry.js";
import { assertNear, randomNumbers } from "./support.js";

const CASES = 200;
const BONE = { x1: 10, y1: 20, x2: 50, y2: 50 };
const UPRIGHT = { cx: 100, cy: 100, a: 40, b: 30, angle_deg: 90 };

/** @returns {Shape[]} */
function randomShapes() {
  const between = randomNumbers(1);
  /** @type {() => Ellipse} */
  const ellipse = () => ({
    cx: between(0, 800),
    cy: between(0, 600),
    a: between(40, 200),
    b: between(40, 200),
    angle_deg: between(-360, 360),
  });
  const line = () => spanning(true, [between(0, 300), between(0, 600)], [between(400, 800), 300]);
  return Array.from({ length: CASES }, (_, count) => (count % 2 ? ellipse() : line()));
}

test("handles are the ends of each axis, and then the centre", () => {
  assertNear(handles(BONE).flat(), [10, 20, 50, 50, 30, 35]);
  assertNear(handles(UPRIGHT).flat(), [100, 140, 100, 60, 70, 100, 130, 100, 100, 100]);
});

test("a moved end lands where it is put, and the opposite end and the other axis stay", () => {
  const between = randomNumbers(2);
  for (const shape of randomShapes()) {
    const before = handles(shape);
    for (let index = 0; index < before.length - 1; index += 1) {
      const target = shifted(before[index], [between(-30, 30), between(-30, 30)]);
      const after = handles(withHandleAt(shape, index, target));
      const opposite = [1, 0, 3, 2][index];
      assertNear([...after[index], ...after[opposite]], [...target, ...before[opposite]]);
      if (before.length === 3) continue;
      const [first, second] = index < 2 ? [2, 3] : [0, 1];
      assertNear(
        [distance(after[first], after[second])],
        [distance(before[first], before[second])],
      );
    }
  }
});

test("the centre moves every handle alike", () => {
  /** @type {Point} */
  const by = [7, -12];
  for (const shape of randomShapes()) {
    const before = handles(shape);
    const centre = before.length - 1;
    const after = handles(withHandleAt(shape, centre, shifted(before[centre], by)));
    assertNear(
      after.flat(),
      before.flatMap((point) => shifted(point, by)),
    );
  }
});

test("an end cannot be put on the opposite one", () => {
  assert.deepEqual(withHandleAt(BONE, 0, [49, 50]), BONE);
  assert.deepEqual(withHandleAt(UPRIGHT, 2, [130, 101]), UPRIGHT);
});

test("a handle is found again after the server has swapped an ellipse's axes", () => {
  const dragged = { ...UPRIGHT, b: 55 };
  const saved = { ...UPRIGHT, a: 55, b: 40, angle_deg: 0 };
  for (const point of handles(dragged)) {
    assertNear(handles(saved)[nearestHandle(saved, point)], point);
  }
});

test("a drag gives a line between its ends, or an ellipse with its long axis there", () => {
  assert.deepEqual(spanning(true, [10, 20], [50, 50]), BONE);
  const [end, start, left, right] = handles(spanning(false, [10, 20], [50, 50]));
  assertNear([...start, ...end], [10, 20, 50, 50]);
  assert.ok(distance(left, right) < distance(start, end));
});

test("an ellipse's outline is closed, and each point of it is as far from the two foci", () => {
  const points = outline(UPRIGHT);
  const reach = Math.sqrt(40 ** 2 - 30 ** 2);
  assertNear(points[0], points[points.length - 1]);
  for (const point of points) {
    assertNear([distance(point, [100, 100 - reach]) + distance(point, [100, 100 + reach])], [80]);
  }
  assertNear(highestPoint(UPRIGHT), [100, 60]);
});

test("a pane holds its near edges, not its far ones, and the line that is offered in it", () => {
  const pane = { left: 400, top: 0, right: 800, bottom: 200 };
  assert.deepEqual([holds(pane, [400, 0]), holds(pane, [800, 0])], [true, false]);
  assertNear(middleSpan(pane, 0.5).flat(), [550, 100, 650, 100]);
});
