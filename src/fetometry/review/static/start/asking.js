import { byId, showText } from "../exam/dom.js";
import { button } from "./elements.js";

/**
 * Put a question, with a button for each answer. Escape gives null.
 * @template T
 * @param {string} question
 * @param {[string, T][]} answers
 * @returns {Promise<T | null>}
 */
export async function ask(question, answers) {
  const dialog = byId("question", HTMLDialogElement);
  /** @type {T | null} */
  let given = null;
  const buttons = answers.map(([text, answer]) =>
    button(text, () => {
      given = answer;
      dialog.close();
    }),
  );
  showText("question-text", question);
  byId("answers").replaceChildren(...buttons);
  dialog.showModal();
  await new Promise((resume) => dialog.addEventListener("close", resume, { once: true }));
  return given;
}
