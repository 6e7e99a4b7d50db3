// The publish dialog's replay. The server does a chunk for each call, and keeps nothing between.

import { button, el, messageOf, pageData } from "./dom.js";
import { post } from "./server.js";

/**
 * @typedef {object} Change
 * @property {string} title
 * @property {"changed" | "depends" | "unknown"} verdict
 * @property {string} summary
 * @property {{ id: number, url: string }[]} links
 * @property {number[]} others
 */

/**
 * @typedef {object} ChangedBlock
 * @property {string} id
 * @property {string} kind
 * @property {"draft" | "active"} version
 * @property {string} words
 * @property {string} code
 */

/**
 * @typedef {object} Report
 * @property {string} summary
 * @property {string} tone
 * @property {Change[]} changes
 * @property {{ title: string, meaning: string, blocks: ChangedBlock[] }[]} blocks
 * @property {string[]} notes
 */

/** @typedef {((id: string) => void) | undefined} Show */

/**
 * Replays a workspace beside its queue's active version. It stops when it leaves the page.
 * @param {string} workspace
 * @param {object} [options]
 * @param {string} [options.queue] If it is not the page's own.
 * @param {string} [options.title]
 * @param {Show} [options.show] Selects a block of the workspace, if that is on the canvas. The
 *   dialog closes first.
 */
export function replaySection(workspace, { queue, show, title = "Replay" } = {}) {
  const editor = new URL("..", new URL(pageData().tokenUrl, location.href));
  const url = `${editor}handlers/${encodeURIComponent(queue ?? pageData().queue)}/replay/`;
  const body = el("div", { role: "status", ariaLabel: "Replay" });
  /** @type {Json | undefined} */
  let state;

  async function run() {
    const bar = el("progress", { ariaLabel: "Replayed" });
    const count = el("span", { className: "hint" }, "Replaying…");
    body.replaceChildren(el("p", { className: "line replaying" }, bar, count));
    try {
      do {
        const step = await post(url, { workspace, state });
        if (step.report) return body.replaceChildren(...reported(step.report, show));
        state = step.state;
        Object.assign(bar, { max: step.total, value: step.done });
        count.textContent = `Replayed ${number(step.done)} of ${number(step.total)}`;
      } while (body.isConnected);
    } catch (error) {
      const text = `The replay did not finish. ${messageOf(error)} `;
      const isFinal = error instanceof Error && "code" in error && error.code === "forbidden";
      const again = !isFinal && button("Try again", run);
      body.replaceChildren(el("p", { className: "line warning" }, text, again));
    }
  }

  run();
  return el("section", { className: "replay" }, el("h3", {}, title), body);
}

/**
 * @param {Report} report
 * @param {Show} show
 */
function reported({ summary, tone, changes, blocks, notes }, show) {
  return [
    el("p", { className: `line ${tone}` }, summary),
    ...changes.flatMap((change, n) => [
      ...(change.title === changes[n - 1]?.title ? [] : [el("h4", {}, change.title)]),
      group(change),
    ]),
    ...blocks.flatMap((list) => [
      el("h4", {}, list.title),
      el("p", { className: "hint" }, list.meaning),
      el("ul", { ariaLabel: list.title }, ...list.blocks.map((each) => changedBlock(each, show))),
    ]),
    ...notes.map((note) => el("p", { className: "line hint" }, note)),
  ];
}

/** @param {Change} change */
function group({ verdict, summary, links, others }) {
  const ids = links.map(({ id, url }) => el("a", { href: url, target: "_blank" }, String(id)));
  const more = button(
    `and ${number(others.length)} more`,
    () => more.replaceWith(others.join(" ")),
    "quiet",
  );
  const tone = verdict === "changed" ? "warning" : "";
  return el(
    "div",
    { className: "change" },
    el("span", { className: `badge ${tone}` }, verdict),
    el("p", {}, summary),
    el("p", { className: "ids hint" }, "Tickets", ...ids, others.length > 0 && more),
  );
}

/**
 * @param {ChangedBlock} block
 * @param {Show} show
 */
function changedBlock({ id, kind, version, words, code }, show) {
  const select = () => {
    row.closest("dialog")?.close();
    show?.(id);
  };
  const row = el(
    "li",
    { className: "change" },
    el("span", { className: "badge" }, kind),
    el("p", {}, `${words} `, show && version === "draft" && button("Show", select, "quiet")),
    el("code", { className: "ids hint" }, code),
  );
  return row;
}

/** @param {number} value */
function number(value) {
  return value.toLocaleString("en");
}
