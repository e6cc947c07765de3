// A download waits for the last scan, which may be of any exam. The page stays usable meanwhile.

/** @import { ExportSummary } from "./types.js" */

import { json, request } from "../exam/api.js";
import { element } from "./elements.js";
import { pause } from "./requests.js";
import { counted, fileNameIn, progressText } from "./wording.js";

const POLL_MS = 500;
const KEEP_FILE_MS = 60_000;

/** @type {Map<string, Promise<void>>} */
const underWay = new Map();
const notice = element("p", { id: "downloading", role: "status", hidden: true });
document.head.append(element("link", { rel: "stylesheet", href: "start/downloading.css" }));
document.body.append(notice);

addEventListener("beforeunload", (event) => {
  if (underWay.size) event.preventDefault();
});

/** @returns {Promise<boolean>} Whether it had to wait. */
async function untilMeasured() {
  for (let hasWaited = false; ; hasWaited = true) {
    /** @type {ExportSummary} */
    const summary = await json("export");
    if (summary.is_done || summary.failure) return hasWaited;
    const waiting = counted(underWay.size, "download");
    notice.textContent = `${progressText(summary)}. ${waiting} will follow. Keep this tab open.`;
    await pause(POLL_MS);
  }
}

/**
 * What was saved on the exam during the wait belongs in its report.
 * @param {string} path
 */
function withoutStamp(path) {
  const [address, query] = path.split("?");
  const parameters = new URLSearchParams(query);
  parameters.delete("stamp");
  return `${address}?${parameters}`;
}

/** @param {string} path */
async function fetched(path) {
  const hasWaited = await untilMeasured();
  notice.textContent = "Preparing the download…";
  const response = await request(hasWaited ? withoutStamp(path) : path);
  return element("a", {
    download: fileNameIn(response.headers.get("Content-Disposition") ?? ""),
    href: URL.createObjectURL(await response.blob()),
  });
}

/** @param {string} path */
async function deliver(path) {
  notice.textContent = "Preparing the download…";
  notice.hidden = false;
  try {
    const link = await fetched(path);
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), KEEP_FILE_MS);
  } finally {
    underWay.delete(path);
    notice.hidden = underWay.size === 0;
  }
}

/**
 * Asking again for one that is under way gives no second file.
 * @param {string} path Below api/.
 * @returns {Promise<void>} Rejected with the server's reason, and its `status`.
 */
export function download(path) {
  const delivery = underWay.get(path) ?? deliver(path);
  underWay.set(path, delivery);
  return delivery;
}
