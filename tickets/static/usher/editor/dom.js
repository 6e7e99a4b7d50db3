// Building elements. Text only ever goes in as text, never as markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string | null | undefined | false)[]} children
 */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) element.append(child);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * @param {string} text
 * @param {() => unknown} onclick
 */
export function button(text, onclick, className = "") {
  return el("button", { type: "button", className, onclick }, text);
}

/**
 * For an element whose buttons change when one is pressed, so that the second click of a double
 * click would land on another.
 * @param {HTMLElement} element
 */
export function singleClicks(element) {
  element.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
  return element;
}

/**
 * Text with no spaces, which may wrap at these places.
 * @param {string} text
 * @param {RegExp} places
 */
export function breakable(text, places) {
  return text.split(places).flatMap((part, n) => (n ? [el("wbr"), part] : [part]));
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no #${id}.`);
  return element;
}

export function pageData() {
  return JSON.parse(byId("data").textContent);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * A click's handler that does nothing while it is still at work, so that a slow answer and a second
 * click do not open two dialogs.
 * @param {() => Promise<unknown>} work
 * @returns {(event?: Event) => Promise<void>}
 */
export function oneAtATime(work) {
  let isBusy = false;
  return async (event) => {
    if (isBusy) return;
    const control = event?.currentTarget instanceof Element ? event.currentTarget : null;
    isBusy = true;
    control?.setAttribute("aria-disabled", "true");
    await work().finally(() => {
      isBusy = false;
      control?.removeAttribute("aria-disabled");
    });
  };
}
