// The publish dialog's replay. The server does a chunk for each call, and keeps nothing between.

import { button, el, messageOf } from "./dom.js";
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
 * It stops when it leaves the page.
 * @param {string} workspace
 */
export function replaySection(workspace) {
  const body = el("div", { role: "status", ariaLabel: "Replay" });
  /** @type {Json | undefined} */
  let state;

  async function run() {
    const bar = el("progress", { ariaLabel: "Replayed" });
    const count = el("span", { className: "hint" }, "Replaying…");
    body.replaceChildren(el("p", { className: "line replaying" }, bar, count));
    try {
      do {
        const step = await post("replay/", { workspace, state });
        if (step.report) return body.replaceChildren(...reported(step.report));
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
  return el("section", { className: "replay" }, el("h3", {}, "Replay"), body);
}

/** @param {{ summary: string, changes: Change[], notes: string[] }} report */
function reported({ summary, changes, notes }) {
  return [
    el("p", { className: `line ${changes.length ? "warning" : "good"}` }, summary),
    ...changes.flatMap((change, n) => [
      ...(change.title === changes[n - 1]?.title ? [] : [el("h4", {}, change.title)]),
      group(change),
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

/** @param {number} value */
function number(value) {
  return value.toLocaleString("en");
}
