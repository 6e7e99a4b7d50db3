// Tells a draft's authors of the requests for review that wait, or that were sent back.

import { el } from "./dom.js";
import { dismiss, notify } from "./notices.js";
import { get } from "./server.js";

const EVERY_MS = 10_000;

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
      notify(each.title, toneOf(each), text, el("a", { href: each.url }, "Open it"));
    }
  }

  look();
  setInterval(look, EVERY_MS);
  document.addEventListener("visibilitychange", look);
  return look;
}
