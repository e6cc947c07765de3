// Everything from the server goes in through textContent, so a file name stays text.

/**
 * @template {Element} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [kind]
 * @returns {Kind}
 */
export function byId(id, kind) {
  /** @type {Element | null} */
  const node = document.getElementById(id);
  if (!(node instanceof (kind ?? HTMLElement))) throw new Error(`The page has no ${id}.`);
  return /** @type {Kind} */ (node);
}

/** @param {string} id */
export const input = (id) => byId(id, HTMLInputElement);

/** @param {string} id */
export const select = (id) => byId(id, HTMLSelectElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 */
export function element(tag, text = "", className = "") {
  const node = document.createElement(tag);
  node.textContent = text;
  node.className = className;
  return node;
}

/** @type {(text: string, data: Record<string, string>, className?: string) => HTMLButtonElement} */
export function button(text, data, className = "") {
  const node = element("button", text, className);
  node.type = "button";
  Object.assign(node.dataset, data);
  return node;
}

/** @type {(texts: string[], className?: string) => HTMLElement[]} */
export const paragraphs = (texts, className) => texts.map((text) => element("p", text, className));

/** @type {(node: Element, attributes: Record<string, string | number>) => void} */
export function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
}

/** @type {(tag: string, attributes: Record<string, string | number>) => SVGElement} */
export function svgElement(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(node, attributes);
  return node;
}

/**
 * An element that is hidden while it has nothing to say.
 * @type {(id: string, text: string) => void}
 */
export function showText(id, text) {
  const node = byId(id);
  if (node.textContent !== text) node.textContent = text;
  node.hidden = !text;
}

/** @type {(texts: unknown[], separator?: string) => string} */
export const joined = (texts, separator = " · ") => texts.filter(Boolean).join(separator);

/** @param {string} text */
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/**
 * A part is drawn again only when its inputs change, so that typing, scrolling and clicks survive.
 * @template {unknown[]} Inputs
 * @param {(...inputs: Inputs) => void} draw
 * @returns {(...inputs: Inputs) => void}
 */
export function whenChanged(draw) {
  let drawnFrom = "";
  return (...inputs) => {
    const key = JSON.stringify(inputs);
    if (key !== drawnFrom) draw(...inputs);
    drawnFrom = key;
  };
}
