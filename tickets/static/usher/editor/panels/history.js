// The published versions, and going back to one.

import { button, el } from "../dom.js";
import { report, reporting } from "../notices.js";
import { get, post } from "../server.js";

/**
 * @param {import("../draft.js").Draft} draft
 * @param {EditData} page
 * @returns {Panel}
 */
export function historyPanel(draft, page) {
  const list = el("ol", { className: "versions" });

  const shown = reporting("The history was not loaded.", async () => {
    /** @type {Version[]} */
    const versions = await get("history/");
    const active = versions.find((each) => each.active)?.number ?? draft.state.active;
    draft.learn({ active });
    list.replaceChildren(...versions.map((each) => row(each, active)));
    if (!versions.length) list.append(el("li", { className: "hint" }, "Nothing is published yet."));
  });

  /**
   * @param {Version} version
   * @param {number | null} active
   */
  function row({ number, url, author, at, note }, active) {
    const go = reporting("Nothing was changed.", () => activate(number, active).finally(shown));
    const label = `${number < (active ?? 0) ? "Roll back" : "Return"} to v${number}`;
    const badge = el("span", { className: "badge good" }, "active");
    return el(
      "li",
      {},
      el("a", { href: url }, `v${number}`),
      el(
        "div",
        {},
        el("p", {}, note || "No note"),
        el("p", { className: "hint" }, `${author}, ${at}`),
      ),
      number === active ? badge : page.mayPublish && button(label, go),
    );
  }

  /**
   * @param {number} number
   * @param {number | null} active
   */
  async function activate(number, active) {
    await draft.save();
    /** @type {Opened} */
    const opened = await post("roll-back/", { number, active });
    const keep = draft.hasChanges() && opened.changed;
    report("good", `v${number} is active again.${keep ? " Your draft is kept." : ""}`);
    if (keep || !(await draft.save())) draft.learn({ active: number });
    else draft.open(opened);
  }

  return { title: "History", element: el("div", {}, list), shown };
}
