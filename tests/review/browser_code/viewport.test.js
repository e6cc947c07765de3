/** @import { Point, Viewport } from "../../../src/fetometry/review/static/exam/types.js" */

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  fitted,
  inViewer,
  onImage,
  panToReveal,
  pinched,
  zoomed,
} from "../../../src/fetometry/review/static/exam/viewport.js";
import { assertNear, randomNumbers } from "./support.js";

const CASES = 200;
const VIEWER = { width: 1000, height: 600 };
const between = randomNumbers(3);

/** @type {() => Point} */
const anyPoint = () => [between(-500, 1500), between(-500, 1500)];
/** @type {() => Viewport} */
const anyViewport = () => ({ zoom: between(0.5, 8), origin: anyPoint() });

test("a fitted image is whole and centred, with its first pixel half a pixel in", () => {
  const viewport = fitted({ width: 400, height: 300 }, VIEWER);
  assert.deepEqual(viewport, { zoom: 2, origin: [100, 0] });
  assertNear(inViewer(viewport, 1.5, [0, 0]), [101, 1.5]);
});

test("a point comes back from the viewer as it was, whatever the pixels' shape", () => {
  for (let count = 0; count < CASES; count += 1) {
    const [viewport, aspect, point] = [anyViewport(), between(0.5, 2), anyPoint()];
    assertNear(onImage(viewport, aspect, inViewer(viewport, aspect, point)), point);
  }
});

test("what is under the pointer stays there, even at the limits of the zoom", () => {
  for (const factor of [1e-9, 0.8, 1.25, 1e9]) {
    const [before, pointer] = [anyViewport(), anyPoint()];
    const after = zoomed(before, factor, pointer);
    assertNear(onImage(after, 1, pointer), onImage(before, 1, pointer));
    assert.ok(after.zoom >= 0.05 && after.zoom <= 40);
  }
});

test("what is under two fingers follows them", () => {
  const before = anyViewport();
  /** @type {Point[]} */
  const [first, second, newFirst, newSecond] = [
    [100, 100],
    [200, 100],
    [50, 160],
    [290, 160],
  ];
  const after = pinched(before, [first, second], [newFirst, newSecond]);
  assertNear(onImage(after, 1, newFirst), onImage(before, 1, first));
  assertNear(onImage(after, 1, newSecond), onImage(before, 1, second));
});

test("a point out of sight is brought in, and one in sight moves nothing", () => {
  assert.deepEqual(panToReveal([500, 300], VIEWER), [0, 0]);
  assert.deepEqual(panToReveal([-200, 700], VIEWER), [280, -180]);
});
