// A task's page has several forms, and a browser sends only one. What was typed in the others waits
// in the tab's storage for the very next page.

const KEY = "usher-typed";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

/**
 * The action, stay and user that a form is for, so that no other is given its text.
 * @param {HTMLFormElement} form
 */
function nameOf(form) {
  const proof = form.querySelector("input[name=shown]")?.getAttribute("value");
  return proof && `${location.pathname} ${proof.split(":")[0]}`;
}

/** @param {HTMLFormElement} form */
function controlsOf(form) {
  const selector = "textarea, select, input:not([type=hidden], [type=password])";
  return /** @type {Control[]} */ ([...form.querySelectorAll(selector)]);
}

/**
 * @param {Control[]} controls
 * @param {Record<string, string[]>} values
 */
function fill(controls, values) {
  for (const control of controls.filter((each) => each.name in values && !each.disabled)) {
    const own = values[control.name] ?? [];
    if (control instanceof HTMLSelectElement) {
      for (const option of control.options) option.selected = own.includes(option.value);
    } else if (control instanceof HTMLInputElement && /checkbox|radio/.test(control.type)) {
      control.checked = own.includes(control.value);
    } else {
      control.value = own[0] ?? "";
    }
  }
}

/** @param {HTMLFormElement} form */
function valuesOf(form) {
  const data = new FormData(form);
  return Object.fromEntries(controlsOf(form).map(({ name }) => [name, data.getAll(name)]));
}

export function keepTyped() {
  const kept = JSON.parse(sessionStorage.getItem(KEY) ?? "{}");
  sessionStorage.removeItem(KEY);
  /** @type {Map<HTMLFormElement, string>} */
  const edited = new Map();
  for (const form of document.forms) {
    const name = nameOf(form);
    if (!name) continue;
    form.addEventListener("input", () => edited.set(form, name));
    if (name in kept) {
      fill(controlsOf(form), kept[name]);
      form.closest("details")?.setAttribute("open", "");
    }
    // One that came back from the server holds typed text too.
    if (name in kept || form.querySelector(".usher-form-problem")) edited.set(form, name);
  }
  window.addEventListener("submit", ({ target }) => {
    // Logging out is a form too, after which nothing must stay behind.
    if (!(target instanceof HTMLFormElement && nameOf(target))) return;
    const others = [...edited].filter(([form]) => form !== target);
    const typed = Object.fromEntries(others.map(([form, name]) => [name, valuesOf(form)]));
    sessionStorage.setItem(KEY, JSON.stringify(typed));
  });
}
