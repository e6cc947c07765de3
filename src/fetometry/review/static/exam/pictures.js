// Frames and thumbnails, of which the last ones are remembered.

/** @import { Finding, Screen } from "./types.js" */

import { request } from "./api.js";

const KEPT_FRAMES = 24;
const KEPT_THUMBNAILS = 600;

/**
 * @template {{url: string}} Picture
 * @param {number} count
 * @param {(path: string) => Promise<Picture>} load
 * @returns {(path: string) => Promise<Picture>}
 */
function remembering(count, load) {
  /** @type {Map<string, Promise<Picture>>} */
  const known = new Map();
  return (path) => {
    const loading = known.get(path) ?? load(path);
    known.delete(path); // So that it becomes the newest.
    known.set(path, loading);
    loading.catch(() => known.delete(path));
    if (known.size > count) {
      const [[oldestPath, oldest]] = known;
      known.delete(oldestPath);
      oldest.then(({ url }) => URL.revokeObjectURL(url)).catch(() => {});
    }
    return loading;
  };
}

/** @type {(path: string) => Promise<Screen>} */
async function loadFrame(path) {
  const response = await request(path);
  const image = new Image();
  image.src = URL.createObjectURL(await response.blob());
  await image.decode();
  const layout = JSON.parse(response.headers.get("X-Screen") ?? "");
  const height = image.naturalHeight * layout.aspect;
  return { ...layout, url: image.src, width: image.naturalWidth, height };
}

/** @param {string} path */
async function loadThumbnail(path) {
  const response = await request(path);
  return { url: URL.createObjectURL(await response.blob()) };
}

const frameAt = remembering(KEPT_FRAMES, loadFrame);
const thumbnailAt = remembering(KEPT_THUMBNAILS, loadThumbnail);

/** @type {(file: number, frame: number) => Promise<Screen>} */
export const screenOf = (file, frame) => frameAt(`files/${file}/frames/${frame}`);

/** @param {Finding} finding */
export const thumbnailOf = ({ file, finding, revision }) =>
  thumbnailAt(`files/${file}/thumbnails/${finding}?${revision}`);
