// The ticket type's checks, and the reasons that this workspace gives for their warnings.

import { button, el, messageOf } from "../dom.js";
import { showBlock } from "../paths.js";
import { post } from "../server.js";
import { counted } from "./words.js";

const INCOMPLETE = "The checks could not follow every way, so they may have missed something.";

/** @typedef {{ check: string, about: string, reason: string }} Acknowledgement */

/**
 * @param {import("../canvas.js").Canvas} canvas
 * @param {EditData} page
 * @param {import("./list.js").ScenarioList} list
 */
export function checksSection(canvas, page, list) {
  const [type, status] = page.queue.split(":");
  const badge = el("span");
  const body = el("div");
  const summary = el("summary", {}, `Checks of ${type} `, badge);
  const element = el("details", { ariaLabel: "Checks" }, summary, body);

  /** @returns {Acknowledgement[]} */
  const own = () => canvas.annex("acknowledged");

  /**
   * @param {{ check: string, about: string }} warning
   * @param {string} reason With none, the acknowledgement is withdrawn.
   */
  function acknowledge({ check, about }, reason) {
    const others = own().filter((each) => !isSame(each, { check, about }));
    canvas.setAnnex("acknowledged", reason ? [...others, { check, about, reason }] : others);
  }

  /** @param {Finding | Acknowledgement} warning */
  function withdrawal(warning) {
    return page.mayDraft && button("Withdraw", () => acknowledge(warning, ""));
  }

  /** @param {Finding} finding */
  function asking(finding) {
    const reason = el("input", { required: true, pattern: ".*\\S.*", maxLength: 500 });
    const cancel = button("Cancel", () => form.replaceWith(start));
    const form = el(
      "form",
      {},
      el("label", {}, "Why is this meant?", reason),
      el("div", { className: "buttons end" }, cancel, el("button", {}, "Acknowledge")),
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      acknowledge(finding, reason.value.trim());
    };
    const start = button("Acknowledge…", () => {
      start.replaceWith(form);
      reason.focus();
    });
    return page.mayDraft && start;
  }

  /** @param {Finding} finding */
  function card(finding) {
    const { message, acknowledged, shown_by } = finding;
    const legs = shown_by.map(({ status: where, words, scenario }) => {
      const text = `${where}: ${words}`;
      return scenario ? list.row(scenario, text) : el("li", {}, text);
    });
    // A finding about a block names its status, and then its id.
    const block = finding.about.startsWith(`${status} `) && finding.about.slice(status.length + 1);
    const elsewhere = el("p", { className: "hint" }, "Another status's handler says so.");
    const settled = own().some((each) => isSame(each, finding)) ? withdrawal(finding) : elsewhere;
    return el(
      "section",
      { className: `finding ${acknowledged ? "" : "warning"}` },
      el("h4", {}, message),
      block && button("Show the block", () => showBlock(canvas.workspace, block)),
      el("ol", { ariaLabel: "A journey that shows it" }, ...legs),
      acknowledged && el("p", {}, el("b", {}, "Acknowledged: "), acknowledged),
      acknowledged ? settled : finding.check !== "mistake" && asking(finding),
    );
  }

  /** @param {Acknowledgement} entry */
  function leftOver(entry) {
    return el(
      "section",
      { className: "finding" },
      el("h4", {}, `The warning about ${entry.about} no longer comes up.`),
      el("p", {}, el("b", {}, "Acknowledged: "), entry.reason),
      withdrawal(entry),
    );
  }

  /** @param {{ findings: Finding[], cuts: string[] }} checked */
  function show({ findings, cuts }) {
    const open = findings.filter((each) => !each.acknowledged);
    const known = findings.filter((each) => each.acknowledged);
    const quiet = known.length ? `${known.length} acknowledged` : "no warnings";
    if (open.length) mark("warning", counted(open.length, "warning"));
    else if (cuts.length) mark("", `${quiet}; incomplete`);
    else mark("good", quiet);
    if (open.length) element.open = true;
    const scope = "This draft, with the active versions of the other statuses.";
    body.replaceChildren(
      el("p", { className: "line hint" }, scope),
      ...[...open, ...known].map(card),
      ...own()
        .filter((entry) => !findings.some((each) => isSame(each, entry)))
        .map(leftOver),
      el("p", { className: "line hint", hidden: !cuts.length }, [INCOMPLETE, ...cuts].join("\n")),
    );
  }

  /**
   * @param {string} tone
   * @param {string} text
   */
  function mark(tone, text) {
    Object.assign(badge, { className: `badge ${tone}`, textContent: text });
  }

  return {
    element,
    /**
     * Resolves to whether they ran.
     * @param {string} workspace
     * @param {() => boolean} isCurrent
     */
    async run(workspace, isCurrent) {
      mark("", "checking…");
      body.inert = true;
      try {
        const checked = await post("checks/", { workspace });
        if (isCurrent()) show(checked);
        return isCurrent();
      } catch (error) {
        mark("error", "not run");
        body.replaceChildren(el("p", { className: "line error" }, messageOf(error)));
        return false;
      } finally {
        body.inert = false;
      }
    },
  };
}

/**
 * @param {{ check: string, about: string }} one
 * @param {{ check: string, about: string }} other
 */
function isSame(one, other) {
  return one.check === other.check && one.about === other.about;
}
