// The shape in hand: its values as it moves, and saving it once it is put down.

/** @import { Draft, Edit, Preview } from "./types.js" */

import { json } from "./api.js";
import { handles, nearestHandle } from "./geometry.js";
import { save } from "./saving.js";
import { examPath, opened, shownShapes, state, update } from "./state.js";
import { onScan } from "./turns.js";
import { drawableOf, SCALE } from "./vocabulary.js";

let isPreviewing = false;

/** @type {(draft: Draft) => Edit} */
function editOf({ name, shape }) {
  const { plane } = drawableOf(name);
  if (plane) return { kind: "Draw", plane, shapes: { [name]: shape } };
  return { kind: "DrawLength", quantity: name, line: shape };
}

/** Values follow the pointer, with one request under way at a time. */
async function keepPreviewing() {
  isPreviewing = true;
  let previewed = null;
  while (state.draft && state.draft !== previewed && state.draft.name !== SCALE) {
    const { visit } = state;
    previewed = state.draft;
    const body = { edit: { ...opened().place, ...editOf(previewed) } };
    /** @type {Preview | null} */
    const preview = await json(examPath("/preview"), body).catch(() => null);
    if (state.visit === visit && state.draft) update({ preview });
  }
  isPreviewing = false;
}

/** @param {Draft | null} draft */
export function sketch(draft) {
  update({ draft, status: "", preview: draft && state.preview });
  if (!isPreviewing) keepPreviewing();
}

/**
 * A saved ellipse may name its axes otherwise, so the picked handle is found again by its place.
 * @param {Draft} draft
 */
function showAsSaved(draft) {
  const { picked } = state;
  const before = picked && shownShapes()[picked.name];
  update({ saving: state.saving.filter((other) => other !== draft) });
  if (!picked || !before) return;
  const after = shownShapes()[picked.name];
  const point = handles(before)[picked.index];
  update({ picked: after ? { name: picked.name, index: nearestHandle(after, point) } : null });
}

/**
 * The tool ends at once, so a drag before the answer comes adjusts this shape and draws no other.
 * @param {Draft} draft
 * @param {string} [series] As `save` takes it.
 */
export function commit(draft, series) {
  update({ tool: null, draft: null, preview: null, saving: [...state.saving, draft] });
  const saved = onScan(async () => {
    try {
      if (await save(editOf(draft), series)) update({ chosenPlane: null });
    } finally {
      showAsSaved(draft);
    }
  });
  // Its turn may never have come.
  saved.then(() => state.saving.includes(draft) && showAsSaved(draft));
}

/**
 * The draft after one of its handles has moved.
 * @type {(name: string, index: number, shape: Draft["shape"]) => Draft}
 */
export function adjusted(name, index, shape) {
  const unplacedEnds = state.draft?.name === name ? state.draft.unplacedEnds : [];
  return { name, shape, unplacedEnds: unplacedEnds.filter((end) => end !== index) };
}
