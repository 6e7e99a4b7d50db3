// The bars above the canvas. Each topic has at most one.

import { button, byId, el, messageOf, singleClicks } from "./dom.js";

/** @type {Map<string, HTMLElement>} */
const shown = new Map();

/**
 * @param {string} topic
 * @param {"good" | "waiting" | "warning" | "error"} tone
 * @param {string} text
 * @param {HTMLElement[]} controls
 */
export function notify(topic, tone, text, ...controls) {
  if (shown.get(topic)?.firstChild?.textContent === text && topic !== "done") return;
  dismiss(topic);
  const role = tone === "good" || tone === "waiting" ? "status" : "alert";
  const bar = el("div", { className: `notice ${tone}`, role }, el("p", {}, text), ...controls);
  shown.set(topic, bar);
  byId("notices").append(singleClicks(bar));
}

/** @param {string} topic */
export function dismiss(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}

/**
 * How the last thing that the author asked for turned out. Returns its bar.
 * @param {"good" | "warning" | "error"} tone
 * @param {string} text
 * @param {HTMLElement[]} controls
 */
export function report(tone, text, ...controls) {
  notify(
    "done",
    tone,
    text,
    ...controls,
    button("Dismiss", () => dismiss("done"), "quiet"),
  );
  return shown.get("done");
}

/**
 * Reports a success that may cease to be true. Returns its bar, for the caller to remove then.
 * @param {string} text
 * @param {HTMLElement[]} controls
 */
export function reportForNow(text, ...controls) {
  return report("good", text, ...controls);
}

/**
 * A listener whose failure is reported, after `lead`.
 * @param {string} lead
 * @param {() => Promise<unknown>} work
 */
export function reporting(lead, work) {
  return () => work().catch((error) => report("error", `${lead} ${messageOf(error)}`));
}
