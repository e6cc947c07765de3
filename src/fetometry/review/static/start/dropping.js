// A browser gives a dropped file's content but not its path, so the files are copied to the server.

/** @import { DroppedFile, OpenExport } from "./types.js" */

import { json, NO_REPLY, request, statusOf } from "../exam/api.js";
import { batchesOf } from "./batches.js";
import { post } from "./requests.js";
import { counted } from "./wording.js";

const BATCH_LIMITS = { bytes: 32_000_000, count: 500 };
const UNREADABLE = "A dropped file could not be read. It may have been moved, or not be yours.";

/** @typedef {{ onProgress: (text: string) => void, signal: AbortSignal }} Watcher */

/**
 * A browser hands over a folder's entries a hundred at a time.
 * @param {FileSystemDirectoryEntry} folder
 * @returns {AsyncGenerator<FileSystemEntry[]>}
 */
async function* entriesOf(folder) {
  const reader = folder.createReader();
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return;
    yield entries;
  }
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<DroppedFile>}
 */
async function fileOf(entry) {
  const fileEntry = /** @type {FileSystemFileEntry} */ (entry);
  /** @type {File} */
  const file = await new Promise((resolve, reject) => fileEntry.file(resolve, reject));
  return { path: entry.fullPath.slice(1), size: file.size, file };
}

/**
 * @param {FileSystemEntry[]} entries
 * @param {DroppedFile[]} found Is added to.
 * @param {Watcher} watcher
 */
async function collect(entries, found, watcher) {
  watcher.signal.throwIfAborted();
  found.push(...(await Promise.all(entries.filter((entry) => entry.isFile).map(fileOf))));
  watcher.onProgress(`Found ${counted(found.length, "file")}…`);
  for (const folder of entries.filter((entry) => entry.isDirectory)) {
    for await (const some of entriesOf(/** @type {FileSystemDirectoryEntry} */ (folder))) {
      await collect(some, found, watcher);
    }
  }
}

/**
 * @param {Iterable<File>} files From the browser's own dialog.
 * @returns {DroppedFile[]}
 */
export function pickedFiles(files) {
  return [...files].map((file) => ({
    path: file.webkitRelativePath || file.name,
    size: file.size,
    file,
  }));
}

/**
 * Call it within the drop's event, after which the browser takes the items back.
 * @param {DataTransfer} transfer
 * @returns {(watcher: Watcher) => Promise<DroppedFile[]>}
 */
export function droppedFiles(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  const withoutEntries = entries.length ? [] : pickedFiles(transfer.files);
  return async (watcher) => {
    const found = [...withoutEntries];
    await collect(entries, found, watcher).catch(() => {
      watcher.signal.throwIfAborted();
      throw new Error(UNREADABLE);
    });
    return found;
  };
}

/**
 * @param {string} drop
 * @param {DroppedFile[]} batch
 * @param {AbortSignal} signal
 */
async function send(drop, batch, signal) {
  const body = new FormData();
  body.append("paths", JSON.stringify(batch.map(({ path }) => path)));
  for (const { file } of batch) body.append("file", file, "file");
  try {
    await request(`drops/${drop}`, { method: "PUT", body, signal });
  } catch (error) {
    signal.throwIfAborted();
    if (statusOf(error) !== NO_REPLY) throw error;
    await json("state"); // A stopped server and an unreadable file look alike until now.
    throw new Error(UNREADABLE);
  }
}

/**
 * All of them or none: an exam with a scan missing would look complete.
 * @param {DroppedFile[]} files
 * @param {Watcher} watcher
 * @returns {Promise<OpenExport>}
 */
export async function openCopies(files, { onProgress, signal }) {
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  /** @type {{ drop: string }} */
  const { drop } = await post("drops", { files: files.length, bytes });
  const giveUp = () => navigator.sendBeacon(`api/drops/${drop}/give-up`, "{}");
  addEventListener("pagehide", giveUp);
  try {
    let copied = 0;
    for (const batch of batchesOf(files, BATCH_LIMITS)) {
      onProgress(`Copying: ${copied.toLocaleString("en")} of ${counted(files.length, "file")}…`);
      await send(drop, batch, signal);
      copied += batch.length;
    }
    signal.throwIfAborted();
  } catch (error) {
    giveUp();
    throw error;
  } finally {
    removeEventListener("pagehide", giveUp);
  }
  onProgress("Opening…");
  return post(`drops/${drop}/open`);
}
