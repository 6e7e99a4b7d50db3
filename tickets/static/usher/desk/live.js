// Asks whether the page has changed, and says so when it cannot tell. `tickets/desk/live.py` answers.

import { REGION, renewCsrfToken, updateList, updateRegion } from "./update.js";

const EVERY_MS = 2500;
const AT_LEAST_EVERY_MS = 60_000;
const PATIENCE_MS = 15_000;
/** A page that is slow to make is asked for less often: it waits this many times what that took. */
const REST = { region: 2, list: 20 };

const TROUBLES = new Map([
  [0, "You are logged out. Log in again in another tab, and this page will go on."],
  [403, "You may no longer see this page."],
  [404, "What this page shows is no longer there."],
]);
const NO_ANSWER = "The server does not answer.";
const HELD_BACK = "This has changed. The buttons are still the old ones.";
const OTHER_ROWS = "The list has other rows now.";

export function keepUpToDate() {
  const region = document.querySelector(REGION);
  if (region || (pulseOf(document) && document.querySelector("#changelist"))) {
    new LivePage(region).start();
  }
}

/** @param {Document} page */
function pulseOf(page) {
  return page.querySelector("meta[name=usher-pulse]")?.getAttribute("content");
}

class LivePage {
  /** @param {Element | null} region Null for a list. */
  constructor(region) {
    this.region = region;
    // A part of somebody else's page names an address of its own.
    this.url = region?.getAttribute("data-usher-live") || location.href;
    this.pulse = pulseOf(document) ?? "none";
    /** @type {Document | null} */
    this.fresh = null;
    this.checkedAt = new Date();
    this.isAsking = false;
    /** Whether the person wants the costly parts too. */
    this.isAskedFor = false;
    this.timer = 0;
    this.notice = new Notice();
  }

  start() {
    document.addEventListener("visibilitychange", () => this.tick());
    this.region?.addEventListener("click", ({ target }) => {
      if (!(target instanceof Element && target.closest("[data-usher-ask]"))) return;
      this.isAskedFor = true;
      this.tick();
    });
    window.addEventListener("online", () => this.tick());
    this.timer = setTimeout(() => this.tick(), EVERY_MS);
  }

  async tick() {
    clearTimeout(this.timer);
    if (document.hidden || this.isAsking) return;
    this.isAsking = true;
    let rest = 0;
    try {
      rest = await this.ask();
    } catch {
      this.fallBehind(NO_ANSWER);
    }
    this.isAsking = false;
    const wait = Math.min(Math.max(EVERY_MS, rest), AT_LEAST_EVERY_MS);
    this.timer = setTimeout(() => this.tick(), wait);
  }

  /** @returns {Promise<number>} How long the server should now be left alone. */
  async ask() {
    const began = performance.now();
    const seen = this.isAskedFor ? "asked" : this.pulse;
    this.isAskedFor = false;
    const response = await fetch(this.url, {
      headers: { "Usher-Pulse": seen, Accept: "text/html" },
      redirect: "manual",
      cache: "no-store",
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (!response.ok) {
      this.fallBehind(TROUBLES.get(response.status) ?? NO_ANSWER);
      return 0;
    }
    if (response.status === 204) {
      // The person may have left the form that was held back.
      if (this.fresh) this.show(this.fresh, false);
      this.checkedAt = new Date();
      return 0;
    }
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    const took = performance.now() - began;
    const pulse = pulseOf(fresh);
    if (!pulse) throw new Error("Something else has answered, such as a proxy.");
    this.show(fresh, false);
    renewCsrfToken(fresh);
    this.pulse = pulse;
    this.checkedAt = new Date();
    return took * (this.region ? REST.region : REST.list);
  }

  /**
   * @param {Document} fresh
   * @param {boolean} asked
   */
  show(fresh, asked) {
    const wanted = fresh.querySelector(REGION);
    if (this.region && !wanted) throw new Error("The page is of another kind now.");
    document.body.classList.remove("usher-behind");
    this.fresh = null;
    if (this.region && wanted && updateRegion(this.region, wanted, asked)) {
      this.fresh = fresh;
      this.notice.say(HELD_BACK, "Show the new buttons", () => this.show(fresh, true));
    } else if (!this.region && updateList(fresh)) {
      this.notice.say(OTHER_ROWS, "Load the list again", () =>
        location.assign(location.search || "?"),
      );
    } else {
      this.notice.say("");
    }
  }

  /** @param {string} why */
  fallBehind(why) {
    this.pulse = "none"; // So that the next answer is a whole page, which ends this.
    document.body.classList.add("usher-behind");
    this.notice.say(`Not updated since ${this.checkedAt.toLocaleTimeString()}. ${why}`);
  }
}

/** It floats over the page, so that nothing moves when it appears. */
class Notice {
  constructor() {
    this.box = Object.assign(document.createElement("div"), { className: "usher-notice" });
    this.box.setAttribute("role", "status");
    this.text = "";
    this.act = () => {};
    document.body.append(this.box);
  }

  /**
   * @param {string} text
   * @param {string} [label]
   * @param {() => void} [act]
   */
  say(text, label, act = () => {}) {
    this.act = act;
    if (text === this.text) return; // A screen reader would read it again.
    this.text = text;
    this.box.textContent = text;
    if (label) {
      const button = Object.assign(document.createElement("button"), { textContent: label });
      button.addEventListener("click", () => this.act());
      this.box.append(button);
    }
  }
}
