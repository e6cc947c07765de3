/** @import { ExportSummary } from "./types.js" */

/**
 * @param {number} count
 * @param {string} noun One whose plural ends in s.
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {ExportSummary} summary */
export function progressText({ measured, total, skipped, is_done, failure }) {
  if (failure) return failure;
  if (total === 0) return "A sheet with no scans";
  if (is_done && skipped) {
    return `${counted(total, "file")}, and ${counted(skipped, "document")} passed over`;
  }
  if (is_done) return counted(total, "file");
  return `Measuring: ${measured.toLocaleString("en")} of ${counted(total, "file")}`;
}

/**
 * The server gives a name in ASCII, and then whole.
 * @param {string} disposition
 */
export function fileNameIn(disposition) {
  return decodeURIComponent(disposition.split("filename*=UTF-8''")[1]);
}
