// Takes the canvas from one saved state to another, and draws only the blocks that differ.

/**
 * @typedef {object} Part A block of a saved state.
 * @property {Json} own Its state, without its place and the blocks that are plugged into it.
 * @property {string} holder The id of the block that it is plugged into, if any.
 * @property {string} socket Empty if it stands below its holder.
 */

/**
 * @param {Workspace} workspace Its events must be off.
 * @param {Json} before What the workspace holds now.
 * @param {Json} after
 * @returns {boolean} If false, the workspace may hold anything, and must be loaded afresh.
 */
export function redraw(workspace, before, after) {
  const [old, now] = [partsOf(before), partsOf(after)];
  const kept = new Set([...now.keys()].filter((id) => same(old.get(id)?.own, now.get(id)?.own)));
  // Many blocks are drawn sooner in one go.
  if (kept.size < now.size / 2 || !same(before.workspaceComments, after.workspaceComments)) {
    return false;
  }
  // An open mutator remembers what its block held, and would plug that back in.
  const { MUTATOR } = Blockly.icons.IconType;
  if (workspace.getAllBlocks().some((each) => each.getIcon(MUTATOR)?.bubbleIsVisible())) {
    return false;
  }
  const stays = (/** @type {string} */ id) => {
    const [a, b] = [old.get(id), now.get(id)];
    const isPluggedAlike = !!a && a.holder === b?.holder && a.socket === b.socket;
    return isPluggedAlike && kept.has(id) && (!a.holder || kept.has(a.holder));
  };
  const block = (/** @type {string} */ id) => needed(workspace.getBlockById(id));
  const plugOf = (/** @type {string} */ id) =>
    needed(block(id).outputConnection ?? block(id).previousConnection);

  workspace.setResizesEnabled(false);
  try {
    for (const [id, { holder }] of old) if (holder && !stays(id)) plugOf(id).disconnect();
    for (const id of old.keys()) if (!kept.has(id)) block(id).dispose();
    if (!declare(workspace, after.variables ?? [])) return false;
    for (const [id, { own }] of now) {
      if (!kept.has(id)) Blockly.serialization.blocks.append({ ...own, type: own.type }, workspace);
    }
    for (const [id, { holder, socket }] of now) {
      if (!holder || stays(id)) continue;
      const to = socket ? block(holder).getInput(socket)?.connection : block(holder).nextConnection;
      needed(to).connect(plugOf(id));
      // A socket that refuses a block still counts as connected if it has a shadow.
      if (!plugOf(id).isConnected()) return false;
    }
    for (const { id, x = 0, y = 0 } of after.blocks.blocks) {
      const at = block(id).getRelativeToSurfaceXY();
      if (Math.round(at.x) !== x || Math.round(at.y) !== y) block(id).moveBy(x - at.x, y - at.y);
      // The stacks are saved in the order in which they were added.
      workspace.removeTopBlock(block(id));
      workspace.addTopBlock(block(id));
    }
    return true;
  } catch {
    return false;
  } finally {
    workspace.setResizesEnabled(true);
  }
}

/**
 * Adds and removes variables, and tells whether the workspace then has just these, in this order.
 * @param {Workspace} workspace
 * @param {Json[]} wanted
 */
function declare(workspace, wanted) {
  const map = workspace.getVariableMap();
  const ids = new Set(wanted.map(({ id }) => id));
  for (const each of map.getAllVariables().filter((each) => !ids.has(each.getId()))) {
    // Blockly would delete the blocks that use it too.
    if (Blockly.Variables.getVariableUsesById(workspace, each.getId()).length) return false;
    map.deleteVariable(each);
  }
  for (const { name, type, id } of wanted) {
    if (!map.getVariableById(id)) map.createVariable(name, type, id);
  }
  return same(
    map.getAllVariables().map((each) => [each.getId(), each.getName()]),
    wanted.map(({ id, name }) => [id, name]),
  );
}

/**
 * By id, each after its holder. A collapsed block is one part with all that it hides.
 * @param {Json} state
 */
function partsOf(state) {
  /** @type {Map<string, Part>} */
  const parts = new Map();
  /** @type {[Json, string, string][]} */
  const todo = (state.blocks?.blocks ?? []).map((/** @type {Json} */ top) => [top, "", ""]);
  for (const [{ x, y, next, ...own }, holder, socket] of todo) {
    parts.set(own.id, { own, holder, socket });
    if (next?.block) todo.push([next.block, own.id, ""]);
    if (next?.shadow) own.next = { shadow: next.shadow };
    if (own.collapsed) continue;
    const inputs = Object.entries(own.inputs ?? {});
    own.inputs = {};
    for (const [name, { block, shadow }] of inputs) {
      if (block) todo.push([block, own.id, name]);
      if (shadow) own.inputs[name] = { shadow };
    }
  }
  return parts;
}

/**
 * Whether two JSON values are equal, whatever the order of their keys.
 * @param {Json[string]} a
 * @param {Json[string]} b
 * @returns {boolean}
 */
function same(a, b) {
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return a === b;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => same(a[key], b[key]));
}

/**
 * @template T
 * @param {T | null | undefined} value
 */
function needed(value) {
  if (!value) throw new Error("A block or a connection is missing.");
  return value;
}
