/** @import { ExportSummary } from "./types.js" */

/**
 * @param {number} count
 * @param {string} noun One whose plural ends in s.
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {ExportSummary} summary */
export function progressText({ measured, total, skipped, unread, is_done, failure }) {
  if (failure) return failure;
  if (total === 0) return "A sheet with no scans";
  const files = counted(total, "file");
  if (!is_done) return `Measuring: ${measured.toLocaleString("en")} of ${files}`;
  const failed = unread ? `, of which ${unread.toLocaleString("en")} could not be read` : "";
  const passedOver = skipped ? `, and ${counted(skipped, "document")} passed over` : "";
  return files + failed + passedOver;
}

/**
 * The server gives a name in ASCII, and then whole.
 * @param {string} disposition
 */
export function fileNameIn(disposition) {
  return decodeURIComponent(disposition.split("filename*=UTF-8''")[1]);
}
