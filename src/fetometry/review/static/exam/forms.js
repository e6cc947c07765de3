// What is typed for an exam. A field keeps the focus after Enter, so typing on decides nothing.

/** @import { Edit, Exam, FormName } from "./types.js" */

import { NO_REPLY, REFUSED, statusOf, textOf } from "./api.js";
import { ask } from "./asking.js";
import { byId, input, select } from "./dom.js";
import { save } from "./saving.js";
import { opened, state, update } from "./state.js";
import { onExam } from "./turns.js";
import { vocabulary } from "./vocabulary.js";

/** @type {Record<FormName, string>} */
const TITLES = { dates: "the dates", typing: "the typed value", patient: "the patient's name" };
const FORM_NAMES = /** @type {FormName[]} */ (Object.keys(TITLES));

let shownExamId = "";
/** How many saves of each form are under way. */
const sending = { dates: 0, typing: 0, patient: 0 };

/** @param {FormName} name */
const form = (name) => byId(name, HTMLFormElement);

/** @param {FormName} name */
function fieldsOf(name) {
  /** @type {NodeListOf<HTMLInputElement | HTMLSelectElement>} */
  const fields = form(name).querySelectorAll("[name]");
  return [...fields];
}

/** @type {(name: FormName, refusal?: string) => void} */
const setRefusal = (name, refusal) => update({ refusals: { ...state.refusals, [name]: refusal } });

/** What stands in a form and is not saved, in words. */
export function unsavedForms() {
  const hasLooseValue = input("value").value.trim() !== "" && sending.typing === 0;
  const names = FORM_NAMES.filter(
    (name) => state.refusals[name] || (name === "typing" && hasLooseValue),
  );
  return names.map((name) => TITLES[name]).join(" and ");
}

export async function mayLeaveExam() {
  const unsaved = unsavedForms();
  if (!unsaved) return true;
  const text = `Not saved for ${opened().exam.name}: ${unsaved}.`;
  return (await ask(text, { "Leave without saving": true }, "Stay")) ?? false;
}

/** @type {(name: FormName, edit: Edit, onSaved?: () => void) => Promise<unknown>} */
function send(name, edit, onSaved) {
  sending[name] += 1;
  const sent = onExam(async () => {
    try {
      await save(edit);
      onSaved?.();
      setRefusal(name);
    } catch (error) {
      const outcome = statusOf(error) === NO_REPLY ? "Perhaps not saved." : "Not saved.";
      update({ status: "" });
      setRefusal(name, `${outcome} ${textOf(error)}`);
      if (statusOf(error) !== REFUSED) throw error;
    }
  });
  return sent.finally(() => {
    sending[name] -= 1;
    update({});
  });
}

/** @type {(name: FormName, kind: string) => void} */
function sendFields(name, kind) {
  const fields = fieldsOf(name);
  for (const field of fields) field.dataset.sent = field.value;
  send(name, { kind, ...Object.fromEntries(fields.map((field) => [field.name, field.value])) });
}

function sendTypedValue() {
  const quantity = select("quantity").value;
  const field = input("value");
  const text = field.value.trim();
  const fetusField = select("value-fetus");
  if (!quantity) return setRefusal("typing", "Not saved. Choose what the value is of.");
  if (!fetusField.hidden && !fetusField.value) {
    return setRefusal("typing", "Not saved. Choose its fetus.");
  }
  if (!text) return setRefusal("typing");
  const fetus = fetusField.hidden ? null : fetusField.value;
  send("typing", { kind: "TypeValue", quantity, text, fetus }, () => {
    if (field.value.trim() === text) field.value = "";
  });
}

/** @type {(quantity: string, fetus: string) => void} */
export function removeTypedValue(quantity, fetus) {
  onExam(() => save({ kind: "TypeValue", quantity, text: "", fetus: fetus || null }));
}

export function closeOrReopen() {
  const is_closed = !opened().exam.left.is_closed;
  onExam(() => save({ kind: "CloseExam", is_closed }));
}

/**
 * Fields follow what is saved, unless they are being typed in, sent or mended.
 * @type {(name: FormName, saved: Record<string, string>, isOtherExam: boolean) => void}
 */
function fill(name, saved, isOtherExam) {
  if (!isOtherExam && (state.refusals[name] || sending[name] > 0)) return;
  for (const field of fieldsOf(name)) {
    const isTypedIn = field === document.activeElement && field.value !== field.dataset.sent;
    const isChosenAhead = field.name === "dated_by" && !saved.when;
    if (!isOtherExam && (isTypedIn || isChosenAhead)) continue;
    if (field.value !== saved[field.name]) field.value = saved[field.name];
    field.dataset.sent = field.value;
  }
}

/** @param {Exam} exam */
function drawTyping(exam) {
  const quantity = vocabulary.quantities.find(({ name }) => name === select("quantity").value);
  input("value").placeholder = quantity?.hint || "value";
  const fetusField = select("value-fetus");
  fetusField.hidden = exam.discordance === null || Boolean(quantity?.is_maternal);
  const named = exam.fetuses.flatMap(({ fetus }) => fetus ?? []);
  const labels = [...new Set([...vocabulary.fetuses, ...named])];
  const offered = [...fetusField.options].slice(1).map((option) => option.value);
  if (offered.join() === labels.join()) return;
  fetusField.replaceChildren(
    fetusField.options[0],
    ...labels.map((each) => new Option(each, each)),
  );
}

/** @param {Exam} exam */
export function drawForms(exam) {
  const isOtherExam = exam.id !== shownExamId;
  if (isOtherExam) {
    form("typing").reset();
    shownExamId = exam.id;
  }
  fill("dates", exam.dates, isOtherExam);
  fill("patient", exam.patient, isOtherExam);
  form("patient").hidden = !exam.part;
  input("scan-date").placeholder = exam.header_date || "YYYY-MM-DD";
  const isLmp = select("dated-by").value === "lmp";
  input("when").placeholder = (isLmp && exam.lmp_in_force) || "YYYY-MM-DD or 20w3d";
  drawTyping(exam);
  for (const name of FORM_NAMES) byId(`${name}-refusal`).textContent = state.refusals[name] ?? "";
}

/**
 * Esc in a form gives up what is not saved there.
 * @param {Element} field
 */
export function revertFormOf(field) {
  const name = FORM_NAMES.find((each) => form(each).contains(field));
  if (!name) return;
  if (name === "typing") input("value").value = "";
  for (const each of fieldsOf(name)) each.value = each.dataset.sent ?? each.value;
  setRefusal(name);
}

export function watchForms() {
  const options = vocabulary.quantities.map(({ title, name }) => new Option(title, name));
  select("quantity").append(...options);
  for (const name of FORM_NAMES) {
    form(name).addEventListener("submit", (event) => event.preventDefault());
  }
  form("dates").addEventListener("change", () => sendFields("dates", "SetDates"));
  form("patient").addEventListener("change", () => sendFields("patient", "NamePatient"));
  form("typing").addEventListener("submit", sendTypedValue);
  form("typing").addEventListener("input", () => setRefusal("typing"));
}
