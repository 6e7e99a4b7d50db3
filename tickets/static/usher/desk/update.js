// What a new copy of the page may change, and what it must leave to the person.

import { morph, morphChildren } from "./morph.js";

export const REGION = "[data-usher-live]";

const CSRF = "input[name=csrfmiddlewaretoken]";
/** They differ in each copy, and say nothing of the ticket. */
const TOKENS = `${CSRF}, input[name=usher_page]`;
const GUARDS = `input[type=hidden]:not(${TOKENS})`;

/**
 * Brings the live part of the page up to date.
 * @param {Element} shown
 * @param {Element} fresh
 * @param {boolean} asked Whether the person has asked for the forms that were held back.
 * @returns {boolean} Whether a form is held back.
 */
export function updateRegion(shown, fresh, asked) {
  // Another process may have counted the dashboard's figures earlier than those on the page.
  if (timeOf(fresh) < timeOf(shown)) return false;
  let heldBack = false;

  /** @type {import("./morph.js").Special} */
  function special(old, wanted) {
    if (!wanted) {
      const stays = !asked && [old, ...old.querySelectorAll("form")].some(isFormInUse);
      heldBack ||= stays;
      return stays;
    }
    if (wanted.hasAttribute("data-usher-stand-in")) return true;
    if (old.matches("#content-main")) {
      updateReadOnlyFields(old, wanted);
      return true;
    }
    if (old instanceof HTMLFormElement && !asked && mustWait(old, wanted)) {
      heldBack = true;
      return true;
    }
    if (old instanceof HTMLFormElement && differ(old, wanted, GUARDS)) drawTheEye(old);
    return old.matches(`${TOKENS}, script, textarea, select, input:not([type=hidden])`);
  }

  holdingStill(shown, () => morph(shown, fresh, special));
  return heldBack;
}

/**
 * A new login, in another tab, has made the old token void.
 * @param {Document} fresh
 */
export function renewCsrfToken(fresh) {
  const token = fresh.querySelector(CSRF)?.getAttribute("value");
  if (token) for (const each of document.querySelectorAll(CSRF)) each.setAttribute("value", token);
}

/**
 * Updates the cells of a list. No row is added, moved or removed: that would put another under the
 * pointer, or change what is ticked.
 * @param {Document} fresh
 * @returns {boolean} Whether the list now has other rows.
 */
export function updateList(fresh) {
  const [rows, freshRows] = [rowsOf(document), rowsOf(fresh)];
  for (const [key, row] of rows) {
    const twin = freshRows.get(key);
    row.classList.toggle("usher-left", !twin);
    const cells = twin?.querySelectorAll(":scope > [class*=field-]") ?? [];
    row.querySelectorAll(":scope > [class*=field-]").forEach((cell, at) => {
      const wanted = cells[at];
      if (wanted && !cell.querySelector("input, select, textarea")) morphChildren(cell, wanted);
    });
  }
  return [...rows.keys()].join() !== [...freshRows.keys()].join();
}

/** @param {Document} page */
function rowsOf(page) {
  const rows = [...page.querySelectorAll("#result_list > tbody > tr")];
  /** @param {Element} row */
  const keyOf = (row) =>
    row.querySelector(".action-select")?.getAttribute("value") ??
    row.querySelector("a")?.getAttribute("href");
  return new Map(rows.filter(keyOf).map((row) => [keyOf(row), row]));
}

/**
 * A form's hidden fields say which state the person saw, and the server refuses a stale one. So they
 * are not renewed behind someone who has begun. Nor do buttons change under a pointer or the focus.
 * @param {HTMLFormElement} form
 * @param {Element} fresh
 */
function mustWait(form, fresh) {
  if (differ(form, fresh, GUARDS) && isFormInUse(form)) return true;
  return differ(form, fresh, "button") && isAimedAt(form);
}

/**
 * Someone who is only reading should notice that the form is now for another state.
 * @param {Element} form
 */
function drawTheEye(form) {
  const ring = { boxShadow: "0 0 0 4px #d97706" };
  form.closest(".usher-card")?.animate([ring, ring, { boxShadow: "none" }], 3000);
}

/** @param {Element} form */
function isFormInUse(form) {
  if (!(form instanceof HTMLFormElement)) return false;
  const fields = form.querySelectorAll("textarea, input");
  const isTypedIn = [.../** @type {NodeListOf<HTMLInputElement>} */ (fields)].some(
    (field) => field.value !== field.defaultValue || field.checked !== field.defaultChecked,
  );
  return isTypedIn || form.matches(":focus-within") || isAimedAt(form);
}

/** @param {HTMLFormElement} form */
function isAimedAt(form) {
  return form.querySelector("button:focus, :hover > button") !== null;
}

/**
 * Whether two copies of a form have other controls of this kind.
 * @param {Element} shown
 * @param {Element} fresh
 * @param {string} selector
 */
function differ(shown, fresh, selector) {
  const [before, after] = [shown, fresh].map((form) =>
    [...form.querySelectorAll(selector)]
      .map((each) => [each.getAttribute("name"), each.getAttribute("value"), each.textContent])
      .join(),
  );
  return before !== after;
}

/**
 * Django's own form has widgets with scripts and state of their own, so only its text is renewed.
 * @param {Element} shown
 * @param {Element} fresh
 */
function updateReadOnlyFields(shown, fresh) {
  const [fields, wanted] = [shown, fresh].map((each) => each.querySelectorAll(".readonly"));
  if (fields.length !== wanted.length) return;
  for (const [at, field] of fields.entries()) morphChildren(field, wanted[at]);
}

/**
 * Keeps the form that is under the pointer, or has the focus, where it is on the screen.
 * @param {Element} region
 * @param {() => void} change
 */
function holdingStill(region, change) {
  const forms = [...region.querySelectorAll("form")];
  const form = forms.find(isAimedAt) ?? forms.find(isBeingFilledIn);
  const top = form?.getBoundingClientRect().top ?? 0;
  for (const each of forms) each.style.removeProperty("margin-top");
  change();
  if (!form?.isConnected) return;
  const drift = () => form.getBoundingClientRect().top - top;
  document.documentElement.style.minHeight = `${scrollY + innerHeight + drift()}px`;
  scrollBy({ top: drift(), behavior: "instant" });
  // At the top of the page there is nothing left to scroll. Twice, as margins may collapse.
  for (let round = 0; round < 2 && drift() <= -1; round++) {
    form.style.marginTop = `${Number.parseFloat(form.style.marginTop || "0") - drift()}px`;
  }
}

/** @param {Element} form */
function isBeingFilledIn(form) {
  const { top, bottom } = form.getBoundingClientRect();
  return form.matches(":focus-within") && bottom > 0 && top < innerHeight;
}

/** @param {Element} region */
function timeOf(region) {
  return Number(region.getAttribute("data-usher-as-of"));
}
