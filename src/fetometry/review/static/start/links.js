// A review that was given its folder in a command has no start page to go back to.

import { byId } from "./elements.js";
import { get } from "./requests.js";

// If nothing answers, the exam page says so.
const summary = await get("export").catch(() => null);
byId("to-start", HTMLAnchorElement).hidden = !summary?.has_start_page;
