import assert from "node:assert/strict";

const TOLERANCE = 1e-6;
// Of the Lehmer generator that is known as MINSTD.
const MULTIPLIER = 48271;
const MODULUS = 2 ** 31 - 1;

/** @type {(found: number[], expected: number[]) => void} */
export function assertNear(found, expected) {
  const isNear = expected.every((number, index) => Math.abs(found[index] - number) < TOLERANCE);
  assert.ok(isNear && found.length === expected.length, `${found} is not ${expected}`);
}

/**
 * The same numbers on every run.
 * @type {(seed: number) => (least: number, most: number) => number}
 */
export function randomNumbers(seed) {
  let last = seed;
  return (least, most) => {
    last = (last * MULTIPLIER) % MODULUS;
    return least + ((most - least) * last) / MODULUS;
  };
}
