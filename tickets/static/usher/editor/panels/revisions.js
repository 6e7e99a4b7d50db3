// The states that the draft has had, to look at and to restore.

import { button, el, singleClicks } from "../dom.js";
import { reporting } from "../notices.js";
import { get } from "../server.js";

/**
 * @typedef {object} Revision
 * @property {number} id
 * @property {number | null} number
 * @property {string} title
 * @property {string} what
 * @property {string} at
 * @property {string | null} url There is none if it has no changes.
 */

/**
 * @param {import("../draft.js").Draft} draft
 * @param {EditData} page
 * @returns {Panel}
 */
export function revisionsPanel(draft, page) {
  const list = el("ol", { className: "versions" });
  const older = button("Show older", () => load(oldest));
  const element = el("div", {}, singleClicks(list), older);
  let oldest = 0;
  let asked = 0;

  /** @param {number} before The id of the last revision that is listed, or 0 to list afresh. */
  function load(before) {
    return reporting("The revisions were not loaded.", async () => {
      const own = ++asked;
      /** @type {{ revisions: Revision[], more: boolean }} */
      const { revisions, more } = await get(`revisions/${before ? `before/${before}/` : ""}`);
      if (own !== asked) return;
      if (!before) list.replaceChildren();
      list.append(...revisions.map(row));
      if (!list.firstChild) list.append(el("li", { className: "hint" }, "Nothing is drafted yet."));
      oldest = revisions.at(-1)?.id ?? 0;
      older.hidden = !more;
    })();
  }

  /** @param {Revision} revision */
  function row({ id, number, title, what, at, url }) {
    const restore = reporting("Nothing was restored.", () =>
      draft.replace({ kind: "restore", source: id }, `Restored: ${title.toLowerCase()}.`),
    );
    const isOpen = number === draft.state.revision;
    return el(
      "li",
      {},
      el(
        "div",
        {},
        el("p", {}, url ? el("a", { href: url, target: "_blank" }, title) : title),
        el("p", { className: "hint" }, `${what}, ${at}`),
      ),
      isOpen && el("span", { className: "badge good" }, "on this page"),
      !isOpen && !!url && page.mayDraft && button("Restore", restore),
    );
  }

  older.hidden = true;
  draft.onConfirm(() => element.hidden || load(0));
  return { title: "Revisions", element, shown: () => load(0) };
}
