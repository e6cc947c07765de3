// The strip of the open exam's scans.

/** @import { Finding, FindingId } from "../types.js" */

import { button, byId, element, joined, whenChanged } from "../dom.js";
import { thumbnailOf } from "../pictures.js";
import { isAt, listedFindings, opened, state } from "../state.js";

const strip = byId("views");

/** @param {Finding} finding */
function markOf({ counts_for, chosen, is_used, is_unconfirmed, review }) {
  const use = chosen ? "chosen" : is_used && "used";
  return joined([counts_for, use, is_unconfirmed ? "confirm?" : review]);
}

/** @param {Finding} finding */
function card(finding) {
  const data = { action: "openView", file: `${finding.file}`, finding: `${finding.finding}` };
  const node = button("", data, finding.is_used ? "card used" : "card");
  const picture = element("img");
  picture.alt = "";
  const tone = finding.is_unconfirmed ? "doubtful" : (finding.review ?? "");
  node.append(picture, element("span", finding.summary), element("small", markOf(finding), tone));
  node.title = finding.name;
  return { node, picture, finding };
}

/**
 * One at a time, so that they never hold up the next scan.
 * @param {ReturnType<typeof card>[]} cards
 */
async function loadThumbnails(cards) {
  for (const { picture, finding } of cards) {
    if (!picture.isConnected || !finding.has_image) continue;
    const thumbnail = await thumbnailOf(finding).catch(() => null);
    if (thumbnail) picture.src = thumbnail.url;
  }
}

/** @type {(findings: Finding[], toggleText: string) => void} */
const drawCards = whenChanged((findings, toggleText) => {
  const cards = findings.map(card);
  strip.replaceChildren(...cards.map(({ node }) => node));
  if (toggleText) strip.append(button(toggleText, { action: "others" }, "card"));
  loadThumbnails(cards);
});

/** @type {(open: FindingId, findings: Finding[], toggleText: string) => void} */
const markOpenCard = whenChanged((open, findings, _toggleText) => {
  findings.forEach((finding, index) => {
    const node = /** @type {HTMLElement} */ (strip.children[index]);
    const isOpen = isAt(open)(finding);
    node.ariaCurrent = String(isOpen);
    if (isOpen) strip.scrollLeft = node.offsetLeft - (strip.clientWidth - node.clientWidth) / 2;
  });
});

export function drawViews() {
  const { exam, place } = opened();
  const findings = listedFindings();
  const folded = exam.findings.length - findings.length;
  let toggleText = "";
  if (folded > 0) toggleText = folded === 1 ? "1 other scan" : `${folded} other scans`;
  else if (state.showsOthers) toggleText = "Hide other scans";
  drawCards(findings, toggleText);
  markOpenCard({ file: place.file, finding: place.finding }, findings, toggleText);
}
