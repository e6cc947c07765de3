// The planes, quantities and charts that the server knows. The page has no list of its own.

/** @import { Drawable, Vocabulary } from "./types.js" */

import { json } from "./api.js";

/** @type {Vocabulary} */
export const vocabulary = await json("vocabulary");

/** The name of the line that marks a known distance. */
export const SCALE = "scale";

/** @type {Drawable} */
const SCALE_LINE = { name: SCALE, title: "scale", label: "scale", is_line: true, plane: null };

/** @type {(name: string) => Drawable} */
export const drawableOf = (name) =>
  vocabulary.drawables.find((drawable) => drawable.name === name) ?? SCALE_LINE;

/**
 * What is drawn on a plane, the structure that it is judged by first.
 * @type {(plane: string | null | undefined) => Drawable[]}
 */
export const structuresOf = (plane) =>
  vocabulary.drawables.filter((drawable) => plane && drawable.plane === plane);
