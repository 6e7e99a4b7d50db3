// The browser's half of `tickets/forms/once.py`: a form that is sent twice acts once.

const MARK = "usher_page";
const DOUBLE_CLICK_MS = 2000;

/**
 * After Back, a browser fetches the page again, with a new mark, and fills in what was typed. So
 * the mark is kept with the page's place in the history.
 */
function keepMark() {
  const served = document.querySelector(`input[name=${MARK}]`)?.getAttribute("value");
  if (!served) return;
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  const mark = (visit?.type === "back_forward" && history.state?.[MARK]) || served;
  // A page that asks to confirm answers a POST, which Back cannot fetch. Its origin stands in.
  const origin = document.querySelector("a[data-usher-asked-from]")?.getAttribute("href");
  history.replaceState({ ...history.state, [MARK]: mark }, "", origin);
  document.addEventListener("formdata", ({ formData }) => {
    if (formData.has(MARK)) formData.set(MARK, mark);
  });
}

/** The server acts once anyway. But a browser shows only the last answer, and the first says more. */
function ignoreDoubleClicks() {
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
}

keepMark();
ignoreDoubleClicks();
