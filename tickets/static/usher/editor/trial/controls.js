// Form controls that write straight into a JSON value. What nobody edits stays exactly as it was.

import { breakable, el } from "../dom.js";

/**
 * @param {Field} field Its name is a dotted path into `values`.
 * @param {Json} values
 */
export function fieldRow(field, values, label = field.name) {
  const names = field.name.split(".");
  const value = names.reduce((holder, name) => holder?.[name], values);
  const control = controlFor(field, value, (fresh) => {
    let holder = values;
    for (const name of names.slice(0, -1)) holder = holder[name] ??= {};
    holder[names[names.length - 1]] = fresh;
  });
  return row(label, control, field.help);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function row(label, control, title = "") {
  control.ariaLabel = label;
  const parts = breakable(label, /(?<=[._])/);
  return el("label", { className: "row", title }, el("span", {}, ...parts), control);
}

/**
 * @template T
 * @param {[string, T][]} options Each with its label.
 * @param {(option: T) => boolean} isChosen
 * @param {(option: T) => void} set
 */
export function choice(options, isChosen, set) {
  const items = options.map(([text, value]) => el("option", { selected: isChosen(value) }, text));
  const select = el("select", {}, ...items);
  select.onchange = () => set(options[select.selectedIndex][1]);
  return select;
}

/**
 * @param {string} title
 * @param {boolean} open
 * @param {HTMLElement[]} rows
 */
export function group(title, open, ...rows) {
  return el("details", { open, hidden: !rows.length }, el("summary", {}, title), ...rows);
}

/**
 * @param {Field} field
 * @param {Json[string]} value
 * @param {(value: unknown) => void} set
 */
function controlFor(field, value, set) {
  const listed = field.type === "boolean" ? [true, false] : field.values;
  if (listed?.length) {
    /** @type {[string, unknown][]} */
    const options = [...new Set([...listed, ...(field.optional ? [null] : []), value ?? null])].map(
      (each) => [String(each ?? "(none)"), each],
    );
    return choice(options, (each) => each === (value ?? null), set);
  }
  const { show, read, ...properties } = KINDS[field.type];
  const input = el(field.type === "json" || field.type === "list" ? "textarea" : "input");
  Object.assign(input, { placeholder: field.optional ? "(none)" : "" }, properties);
  input.value = value === null || value === undefined ? "" : show(value);
  input.oninput = () => {
    input.setCustomValidity("");
    try {
      if (input.value) set(read(input.value));
      else if (field.optional) set(null);
      else if (field.type === "text") set("");
      else throw new Error("This needs a value.");
    } catch (error) {
      input.setCustomValidity(/** @type {Error} */ (error).message);
    }
  };
  return input;
}

/** @param {string} text */
function readMoney(text) {
  const [, amount, currency] = /^\s*(-?\d+(?:\.\d+)?)\s*([a-z]{3})\s*$/i.exec(text) ?? [];
  if (!amount) throw new Error("Write it like 12.50 EUR.");
  return { amount, currency: currency.toUpperCase() };
}

const JSON_KIND = { rows: 2, spellcheck: false, show: JSON.stringify, read: JSON.parse };

/** @type {Record<string, Json & { show: (value: Json[string]) => string, read: (text: string) => unknown }>} */
const KINDS = {
  text: { show: String, read: String },
  number: { type: "number", step: "any", show: String, read: Number },
  money: { show: (money) => `${money.amount} ${money.currency}`, read: readMoney },
  datetime: {
    type: "datetime-local",
    step: "1",
    max: "9000-01-01T00:00",
    show: (time) => new Date(time).toJSON()?.slice(0, 19) ?? "",
    read: (text) => new Date(`${text}Z`).toISOString(),
  },
  list: JSON_KIND,
  json: JSON_KIND,
};
