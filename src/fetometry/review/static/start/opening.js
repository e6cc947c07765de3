// What follows the opening of an export. Scans and a sheet are joined only if the user says so.

/** @import { OpenExport, StartState } from "./types.js" */

import { json } from "../exam/api.js";
import { ask } from "./asking.js";
import { post } from "./requests.js";

/** @typedef {{ path: string } | { export: string }} SheetSource */

/** @param {OpenExport} opened */
export function linkTo({ token, has_scans }) {
  return has_scans ? `../${token}/` : `../${token}/results`;
}

/**
 * @param {OpenExport} scans
 * @param {SheetSource} sheet
 * @returns {Promise<OpenExport>}
 */
export function useSheet(scans, sheet) {
  return post(`exports/${scans.token}/sheet`, sheet);
}

/**
 * The sheets that lie with these scans, and those that are open on their own.
 * @param {OpenExport} scans
 * @returns {Promise<[string, SheetSource][]>}
 */
export async function offeredSheets(scans) {
  /** @type {StartState} */
  const { open } = await json("state");
  const alone = open.filter(({ has_scans }) => !has_scans);
  /** @type {[string, SheetSource][]} */
  const offers = alone.map(({ name, token }) => [`Use ${name}`, { export: token }]);
  for (const { name, path } of scans.offered_sheets) {
    if (!alone.some((sheet) => sheet.path === path)) offers.push([`Use ${name}`, { path }]);
  }
  return offers;
}

/** @param {OpenExport} scans */
async function withOfferedSheet(scans) {
  const offers = await offeredSheets(scans);
  if (!offers.length) return scans;
  const question = `Is there a sheet of visits for ${scans.name}? It gives the exams their dates.`;
  const sheet = await ask(question, [...offers, ["Go on without a sheet", null]]);
  return sheet ? useSheet(scans, sheet) : scans;
}

/** @param {OpenExport} sheet */
async function withOfferedScans(sheet) {
  /** @type {StartState} */
  const { open } = await json("state");
  const withScans = open.filter(({ has_scans }) => has_scans);
  if (!withScans.length) return sheet;
  /** @type {[string, OpenExport | null][]} */
  const offers = withScans.map((scans) => [`Use it for ${scans.name}`, scans]);
  const question = `Does ${sheet.name} belong to scans that are open?`;
  const scans = await ask(question, [...offers, ["Open it on its own", null]]);
  return scans ? useSheet(scans, { export: sheet.token }) : sheet;
}

/**
 * Go to its page, unless its sheet could not be read.
 * @param {OpenExport} opened
 */
export async function enter(opened) {
  if (opened.sheet_problem) {
    throw new Error(`${opened.sheet_problem} The scans are open below.`);
  }
  let whole = opened;
  if (!opened.has_scans) whole = await withOfferedScans(opened);
  else if (!opened.sheet) whole = await withOfferedSheet(opened);
  location.assign(linkTo(whole));
}
