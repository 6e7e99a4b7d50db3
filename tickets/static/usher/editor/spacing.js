// Keeps the things on the canvas from covering each other, and moves as few as it can.

const GAP = 32;

/** @typedef {Block | import("blockly/core").comments.RenderedWorkspaceComment} Thing */

/**
 * The stacks and the comments.
 * @param {Workspace} workspace
 */
export function thingsOn(workspace) {
  return /** @type {Thing[]} */ (workspace.getTopBoundedElements());
}

/**
 * Tells later whether two things overlapped when this was called.
 * @param {Thing[]} things
 * @returns {(one: Thing, other: Thing) => boolean}
 */
export function overlapsAmong(things) {
  const boxes = new Map(things.map((each) => [each.id, each.getBoundingRectangle()]));
  return (one, other) => {
    const [a, b] = [boxes.get(one.id), boxes.get(other.id)];
    return !!a && !!b && a.intersects(b);
  };
}

/**
 * Moves what is covered down or to the right, whichever is nearer.
 * @param {Thing[]} things
 * @param {string} rootType The block of this type stays where it is.
 * @param {(one: Thing, other: Thing) => boolean} mayOverlap
 */
export function spaceOut(things, rootType, mayOverlap = () => false) {
  const isRoot = (/** @type {Thing} */ thing) => Number("type" in thing && thing.type === rootType);
  const all = things.map((thing) => ({ thing, box: thing.getBoundingRectangle() }));
  all.sort((a, b) => isRoot(b.thing) - isRoot(a.thing) || a.box.top - b.box.top);
  for (const [n, own] of all.entries()) {
    const settled = all.slice(0, n).filter(({ thing }) => !mayOverlap(thing, own.thing));
    for (;;) {
      const cover = settled.find(({ box }) => box.intersects(own.box))?.box;
      if (!cover) break;
      const [right, down] = [cover.right - own.box.left, cover.bottom - own.box.top];
      if (right < down) own.thing.moveBy(Math.ceil(right) + GAP, 0);
      else own.thing.moveBy(0, Math.ceil(down) + GAP);
      own.box = own.thing.getBoundingRectangle();
    }
  }
}
