// A review that was given its folder in a command has no start page to go back to.

/** @import { AboutExport } from "./types.js" */

import { json } from "../exam/api.js";
import { byId } from "../exam/dom.js";

// If nothing answers, the exam page says so.
/** @type {AboutExport | null} */
const summary = await json("export").catch(() => null);
byId("to-start", HTMLAnchorElement).hidden = !summary?.has_start_page;
