import assert from "node:assert/strict";
import { test } from "node:test";
import { batchesOf } from "../../../src/fetometry/review/static/start/batches.js";

/** @param {number[]} sizes */
function batchedSizes(sizes) {
  const files = sizes.map((size) => ({ size }));
  const batches = batchesOf(files, { bytes: 10, count: 3 });
  return batches.map((batch) => batch.map((file) => file.size));
}

test("a batch keeps within its bytes and its count", () => {
  assert.deepEqual(batchedSizes([4, 6, 1, 0, 0, 0]), [[4, 6], [1, 0, 0], [0]]);
});

test("a file over the limit goes alone, and is not lost", () => {
  assert.deepEqual(batchedSizes([1, 50, 1]), [[1], [50], [1]]);
});

test("no files make no batches", () => {
  assert.deepEqual(batchedSizes([]), []);
});
