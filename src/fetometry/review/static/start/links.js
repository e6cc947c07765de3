// A review that was given its folder in a command has no start page to go back to.

import { byId } from "./elements.js";
import { get } from "./requests.js";

const { has_start_page } = await get("export");
byId("to-start", HTMLAnchorElement).hidden = !has_start_page;
