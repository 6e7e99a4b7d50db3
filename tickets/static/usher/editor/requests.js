// Tells a draft's authors of the requests for review that wait, or were sent back or published.

import { button, el } from "./dom.js";
import { dismiss, notify } from "./notices.js";
import { get } from "./server.js";

const EVERY_MS = 10_000;
const DISMISSED = `usher-dismissed:${location.pathname}`;

/** @param {ToldRequest} request */
export function toneOf({ state }) {
  if (state === "open") return "waiting";
  return state === "published" ? "good" : "warning";
}

/** Returns a function that looks again at once. */
export function watchRequests() {
  /** @type {string[]} */
  let topics = [];

  async function look() {
    /** @type {ToldRequest[] | null} An outage is for saving to report. */
    const requests = document.hidden ? null : await get("requests/").catch(() => null);
    if (!requests) return;
    const now = requests.map((each) => each.title);
    for (const topic of topics) if (!now.includes(topic)) dismiss(topic);
    topics = now;
    for (const each of requests) {
      const text =
        each.closed || `${each.title} waits for a publisher. ${each.submitted} ${each.caution}`;
      const link = el("a", { href: each.url }, "Open it");
      if (each.state !== "published") notify(each.title, toneOf(each), text, link);
      else if (!isDismissed(text))
        notify(each.title, "good", text, link, dismisser(each.title, text));
    }
  }

  look();
  setInterval(look, EVERY_MS);
  document.addEventListener("visibilitychange", look);
  return look;
}

/** @param {string} text */
function isDismissed(text) {
  try {
    return localStorage.getItem(DISMISSED) === text;
  } catch {
    // The browser allows no storage.
    return false;
  }
}

/**
 * Good news needs no action, so it can be put away for good.
 * @param {string} topic
 * @param {string} text
 */
function dismisser(topic, text) {
  function putAway() {
    dismiss(topic);
    localStorage.setItem(DISMISSED, text);
  }
  return button("Dismiss", putAway, "quiet");
}
