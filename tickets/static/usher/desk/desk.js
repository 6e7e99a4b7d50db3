// The desk's one script. Every page works without it.

import { keepUpToDate } from "./live.js";

const DOUBLE_CLICK_MS = 2000;

// The server acts once anyway. But a browser shows only the last answer, and the first says more.
/** @type {{ button: HTMLElement | null, at: number } | null} */
let sent = null;
window.addEventListener("submit", (event) => {
  if (event.defaultPrevented || !event.submitter) return;
  if (sent?.button === event.submitter && event.timeStamp - sent.at < DOUBLE_CLICK_MS) {
    event.preventDefault();
  } else {
    sent = { button: event.submitter, at: event.timeStamp };
  }
});
window.addEventListener("pageshow", () => {
  sent = null;
});

keepUpToDate();
