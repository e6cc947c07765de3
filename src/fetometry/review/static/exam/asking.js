// A question with a button for each answer. No answer is preselected, so no stray key gives one.

import { button, byId } from "./dom.js";

const dialog = byId("question", HTMLDialogElement);
/** @type {Record<string, number>} */
const STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const step = STEPS[event.key];
  if (!step) return;
  event.preventDefault();
  const buttons = [...dialog.querySelectorAll("button")];
  const focused = buttons.findIndex((each) => each.matches(":focus"));
  buttons.at((focused + step) % buttons.length)?.focus();
}

/** @param {MouseEvent} event */
function answer({ target, detail }) {
  const isSecondClick = detail > 1; // Of the double click that raised the question.
  if (target instanceof HTMLButtonElement && !isSecondClick) dialog.close(target.dataset.answer);
}

dialog.addEventListener("keydown", moveFocus);
dialog.addEventListener("click", answer);

/**
 * Gives what the chosen answer stands for, or nothing after Cancel or Esc.
 * @template Meaning
 * @param {string} text
 * @param {Record<string, Meaning>} answers
 * @returns {Promise<Meaning | undefined>}
 */
export function ask(text, answers, cancelText = "Cancel") {
  const buttons = Object.keys(answers).map((label) => button(label, { answer: label }));
  byId("question-text").textContent = text;
  byId("answers").replaceChildren(...buttons);
  byId("no-answer").textContent = cancelText;
  dialog.returnValue = "";
  dialog.showModal();
  byId("question-text").focus();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(answers[dialog.returnValue]), { once: true });
  });
}
