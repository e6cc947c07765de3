import assert from "node:assert/strict";
import { test } from "node:test";
import { fileNameIn, progressText } from "../../../src/fetometry/review/static/start/wording.js";

const MEASURING = {
  name: "export",
  sheet: "",
  sheet_notes: [],
  measured: 1200,
  total: 50_000,
  skipped: 0,
  unread: 0,
  is_done: false,
  failure: null,
};

test("progress tells how far the measuring is, or why it stopped", () => {
  assert.equal(progressText(MEASURING), "Measuring: 1,200 of 50,000 files");
  assert.equal(progressText({ ...MEASURING, total: 1, is_done: true }), "1 file");
  assert.match(progressText({ ...MEASURING, skipped: 2, is_done: true }), /2 documents passed/);
  assert.match(progressText({ ...MEASURING, unread: 2, is_done: true }), /2 could not be read/);
  assert.equal(progressText({ ...MEASURING, failure: "Stopped." }), "Stopped.");
});

test("a download gets its whole name, in any script", () => {
  const disposition = `attachment; filename="Muller.pdf"; filename*=UTF-8''M%C3%BCller.pdf`;
  assert.equal(fileNameIn(disposition), "Müller.pdf");
});
