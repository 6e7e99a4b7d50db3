// Lighting up blocks: a pass's path, or one block.

import { byId } from "./dom.js";

/**
 * Dims every block that the pass did not enter, and rings the last one in its ending's colour.
 * It replaces any path that was lit before.
 * @param {Workspace} workspace
 * @param {Path | null} lit With null or an empty path, nothing is lit.
 */
export function lightPath(workspace, lit) {
  const entered = enteredBlocks(workspace, lit?.path ?? []);
  for (const old of byId("canvas").querySelectorAll(".usher-count")) old.remove();
  for (const [id, count] of Object.entries(lit?.counts ?? {})) {
    const block = workspace.getBlockById(id);
    if (block && count > 1) showCount(block, count);
  }
  for (const block of workspace.getAllBlocks(false)) {
    const classes = block.getSvgRoot().classList;
    const on = entered.has(statementOf(block).id);
    classes.toggle("usher-dim", entered.size > 0 && !on);
    classes.toggle("usher-last", on && block.id === lit?.last);
  }
  byId("canvas").dataset.ending = lit?.ending ?? "";
  const last = workspace.getBlockById(lit?.last ?? "");
  if (last) workspace.scrollBoundsIntoView(last.getBoundingRectangleWithoutChildren());
}

/**
 * Selects a block, and scrolls to it.
 * @param {Workspace} workspace
 * @param {string} id
 */
export function showBlock(workspace, id) {
  const block = workspace.getBlockById(id);
  if (block) Blockly.getFocusManager().focusNode(block);
}

/**
 * A block that holds an entered one was entered too, even if it has no line of its own.
 * @param {Workspace} workspace
 * @param {string[]} path
 */
export function enteredBlocks(workspace, path) {
  const entered = new Set(path);
  for (const id of entered) {
    const around = workspace.getBlockById(id)?.getSurroundParent();
    if (around) entered.add(around.id);
  }
  return entered;
}

/**
 * @param {Block} block
 * @param {number} count
 */
function showCount(block, count) {
  const { dom, Svg } = Blockly.utils;
  const place = { class: "usher-count", x: block.childlessWidth + 10, y: 32 };
  dom.createSvgElement(Svg.TEXT, place, block.getSvgRoot()).textContent =
    `×${count.toLocaleString("en")}`;
}

/** @param {Block} block */
export function statementOf(block) {
  let statement = block;
  while (statement.outputConnection?.isConnected()) statement = statement.getParent() ?? block;
  return statement;
}
