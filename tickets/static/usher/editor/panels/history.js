// The published versions, with the rollbacks and withdrawals among them.

import { button, el, oneAtATime } from "../dom.js";
import { dismiss, notify, reporting } from "../notices.js";
import { goingBack, reverting } from "../reverting.js";
import { get } from "../server.js";

/**
 * @param {import("../draft.js").Draft} draft
 * @param {EditData} page
 * @returns {Panel}
 */
export function historyPanel(draft, page) {
  const list = el("ol", { className: "versions" });

  const shown = reporting("The history was not loaded.", async () => {
    /** @type {(Version | Reversal)[]} */
    const entries = await get("history/");
    const active = entries.find((each) => each.kind === "publish" && each.active)?.number ?? null;
    draft.learn({ active });
    const rows = entries.map((each) => (each.kind === "publish" ? row(each, active) : told(each)));
    list.replaceChildren(...rows);
    if (!rows.length) list.append(el("li", { className: "hint" }, "Nothing is published yet."));
  });
  const { rollBack, withdraw } = reverting(draft, page, shown);

  /**
   * @param {string} label
   * @param {() => Promise<void>} open
   */
  function opener(label, open) {
    return page.mayPublish && button(label, oneAtATime(reporting("Nothing was changed.", open)));
  }

  /** @param {number} number */
  function starter(number) {
    const start = reporting("The draft is as it was.", async () => {
      await draft.replace({ kind: "version", source: number }, `The draft starts from v${number}.`);
      dismiss("start");
    });
    return button(`Start a draft from v${number}`, start);
  }

  /**
   * @param {Version} version
   * @param {number | null} active
   */
  function row(version, active) {
    const { number } = version;
    const other = version.active || !active ? number - 1 : active;
    const comparison = `compare/?old=${Math.min(number, other)}&new=${Math.max(number, other)}`;
    const buttons = el(
      "div",
      { className: "buttons" },
      !version.active &&
        opener(`${goingBack(number, active)} to v${number}…`, () => rollBack(number)),
      version.withdrawable && opener("Withdraw…", withdraw),
      page.mayDraft && !version.active && starter(number),
      other > 0 &&
        el("a", { className: "button quiet", href: comparison }, `Compare with v${other}`),
      el("a", { className: "button quiet", href: version.exportUrl, download: "" }, "Export"),
    );
    return el(
      "li",
      {},
      el("a", { href: version.url }, `v${number}`),
      el(
        "div",
        {},
        ...(version.note || "No note").split("\n").map((line) => el("p", {}, line)),
        byline(version),
        version.together &&
          el("p", { className: "hint" }, `Published together with ${version.together}`),
        buttons,
      ),
      version.active && el("span", { className: "badge good" }, "active"),
    );
  }

  // A version's page links here. A link must not replace a draft that its user has yet to see.
  const offered = Number(location.hash.match(/^#start-from-(\d+)$/)?.[1]);
  if (offered && page.mayDraft) {
    history.replaceState(null, "", location.pathname);
    const text = `This is the draft as it stands. Put v${offered} in its place?`;
    const cancel = button("Cancel", () => dismiss("start"), "quiet");
    notify("start", "warning", text, starter(offered), cancel);
  }

  // This is the way back to a version that is too old for the list.
  const wanted = Number(location.hash.match(/^#make-active-(\d+)$/)?.[1]);
  if (wanted && page.mayPublish) {
    history.replaceState(null, "", location.pathname);
    reporting("Nothing was changed.", () => rollBack(wanted))();
  }

  return { title: "History", element: el("div", {}, list), shown };
}

/** @param {Reversal} reversal */
function told(reversal) {
  const { kind, number, note } = reversal;
  const what = kind === "withdraw" ? `Withdrew v${number}` : `Made v${number} active again`;
  return el(
    "li",
    {},
    el("span", { className: "badge warning" }, kind === "withdraw" ? "withdrawal" : "rollback"),
    el("div", {}, el("p", {}, note ? `${what}: ${note}` : what), byline(reversal)),
  );
}

/** @param {Version | Reversal} entry */
function byline({ credit, at }) {
  return el("p", { className: "hint" }, `${at}, ${credit}`);
}
