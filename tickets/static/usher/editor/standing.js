// What the page says of whether the draft is saved, and of the version that it was made from.

import { byId, el, messageOf } from "./dom.js";
import { notify } from "./notices.js";

/**
 * @param {Opened} state
 * @param {string | false} trouble What to say instead, if the server does not have just this.
 */
export function showStanding({ changed, active, base }, trouble) {
  const unchanged = active ? "No changes" : "Nothing drawn yet";
  byId("saved").textContent = trouble || (changed ? "Draft saved" : unchanged);
  const isBehind = active && base && base !== active;
  const version = isBehind ? `From v${base}, but v${active} is active` : `v${active} is active`;
  byId("active").textContent = active ? version : "Not published";
  byId("active").classList.toggle("warning", !!isBehind);
}

/**
 * @param {unknown} error Why a save failed.
 * @param {boolean} atRisk The browser has no room for a backup.
 * @param {string | false} loginUrl If logging in would help.
 */
export function showOutage(error, atRisk, loginUrl) {
  const kept = atRisk ? "Keep this page open" : "Your work is kept in this browser";
  const text = `${messageOf(error)} ${kept}; it is saved as soon as it can be.`;
  const links = loginUrl ? [el("a", { href: loginUrl, target: "_blank" }, "Log in again")] : [];
  notify("saving", "warning", text, ...links);
}
