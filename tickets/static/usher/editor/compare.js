// The page that shows two workspaces, with the blocks that differ lit. A page that has more to do,
// such as buttons of its own, imports this one.

import { Canvas } from "./canvas.js";
import { sectionsWith } from "./dialog.js";
import { button, byId, el, messageOf, pageData } from "./dom.js";
import { notify } from "./notices.js";
import { statementOf } from "./paths.js";
import { showPanels } from "./sidebar.js";

const MOST_LISTED = 200;
const MARGIN = 24;
const SIDES = /** @type {const} */ (["old", "new"]);

/** @type {CompareData} */
const page = pageData();
const { blocks, python } = page.difference;
const workspaces = { old: draw("old"), new: draw("new") };
const outer = blocks.filter((each) => !each.inner);

/** @param {"old" | "new"} side */
function draw(side) {
  const canvas = new Canvas(page, undefined, byId(side));
  const { name, workspace: text } = page[side];
  try {
    if (text) canvas.load(text);
  } catch (error) {
    notify(side, "error", `${name} cannot be shown. ${messageOf(error)}`);
  }
  const changed = new Map(blocks.map((each) => [each[side], each]));
  const statements = new Set(blocks.map((each) => each[`${side}_statement`]));
  for (const block of canvas.workspace.getAllBlocks(false)) {
    const [classes, change] = [block.getSvgRoot().classList, changed.get(block.id)];
    if (change) classes.add("usher-changed", toneOf(change));
    else if (blocks.length && !statements.has(statementOf(block).id)) classes.add("usher-dim");
  }
  return canvas.workspace;
}

/** @param {BlockChange} change */
function toneOf({ kind }) {
  return kind === "added" || kind === "removed" ? kind : "warning";
}

/**
 * Scrolls each side to the block or, where it is missing, to the place where it was.
 * @param {BlockChange} change
 */
function reveal(change) {
  for (const side of SIDES) {
    const workspace = workspaces[side];
    const place = side === "new" && (change.place?.after ?? change.place?.parent);
    const block = workspace.getBlockById(change[side] || place || "");
    if (!block) continue;
    const { scale } = workspace;
    const view = workspace.getMetricsManager().getViewMetrics();
    const box = block.getBoundingRectangleWithoutChildren();
    const right = Math.min(box.right, box.left + view.width / scale / 2);
    const left = Math.max(workspace.getBlocksBoundingBox().left, right - view.width / scale / 1.1);
    workspace.scroll(MARGIN - left * scale, view.height / 3 - box.top * scale);
  }
}

/** @param {BlockChange} change */
function row(change) {
  const side = change.new ? "new" : "old";
  const block = workspaces[side].getBlockById(change[side] ?? "");
  const words = block?.toString(70) ?? change.words;
  const statement = block?.outputConnection?.isConnected() && statementOf(block);
  const was = change.kind === "changed" && workspaces.old.getBlockById(change.old ?? "");
  return el(
    "li",
    {},
    el("span", { className: `badge ${toneOf(change)}` }, change.kind),
    el(
      "div",
      {},
      button(words, () => reveal(change)),
      was && el("p", { className: "hint" }, `Was: ${was.toString(70)}`),
      statement && el("p", { className: "hint" }, `In: ${statement.toString(70)}`),
    ),
  );
}

const list = el("ol", { className: "changes" }, ...outer.slice(0, MOST_LISTED).map(row));
const rest = outer.length - MOST_LISTED;
const element = el(
  "div",
  {},
  el("h3", {}, "Blocks"),
  outer.length ? list : el("p", {}, "No block differs, but for its position or its comment."),
  rest > 0 && el("p", { className: "hint" }, `And ${rest.toLocaleString("en")} more.`),
  ...sectionsWith([{ title: "Python", code: true, lines: python }]),
);
showPanels([{ title: "Changes", element }]);
if (outer.length) reveal(outer[0]);
