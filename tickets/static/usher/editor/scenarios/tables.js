// The tables of a handler's endings and of its outside calls.

import { button, el } from "../dom.js";
import { showBlock } from "../paths.js";
import { possibleValues, wrapped } from "./words.js";

/** @param {Exploration} exploration */
export function endingsTable({ endings }) {
  const hasValues = endings.some((each) => Object.keys(each.possible).length);
  const columns = hasValues ? 3 : 2;
  const rows = endings.map(({ summary, scenarios, possible }) =>
    [wrapped(`It ${summary}`), String(scenarios.length), possibleValues(possible)].slice(
      0,
      columns,
    ),
  );
  return table("Endings", ["Ending", "Ways", "Values still possible"].slice(0, columns), rows);
}

/**
 * @param {Exploration} exploration
 * @param {Workspace} workspace
 */
export function callsTable({ calls }, workspace) {
  const rows = calls.map(({ block, operation, limits, on_error, on_failure }) => [
    el(
      "div",
      {},
      button(operation, () => showBlock(workspace, block), "link"),
      el("p", { className: "hint" }, limits),
    ),
    el(
      "div",
      {},
      on_error && el("p", {}, el("b", {}, "A declared error: "), on_error),
      el("p", {}, el("b", {}, "A failure: "), on_failure),
    ),
  ]);
  return table("Outside calls", ["Call", "Where trouble goes"], rows);
}

/**
 * @param {string} title
 * @param {string[]} headings
 * @param {(Node | string)[][]} rows
 */
function table(title, headings, rows) {
  const head = el("tr", {}, ...headings.map((text) => el("th", {}, text)));
  const body = rows.map((cells) => el("tr", {}, ...cells.map((cell) => el("td", {}, cell))));
  return el(
    "details",
    { open: true, hidden: !rows.length },
    el("summary", {}, title),
    el("table", { ariaLabel: title }, el("thead", {}, head), el("tbody", {}, ...body)),
  );
}
