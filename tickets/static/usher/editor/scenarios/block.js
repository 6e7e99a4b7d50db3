// What the scenarios say of the selected block.

import { el } from "../dom.js";
import { enteredBlocks, statementOf } from "../paths.js";
import { counted, possibleValues } from "./words.js";

/** @param {Workspace} workspace */
export function selectedBlock(workspace) {
  const element = el("section", { className: "at-block", ariaLabel: "Selected block" });
  /** @type {Exploration | undefined} */
  let found;
  let selected = "";

  function render() {
    const block = workspace.getBlockById(selected);
    if (!block || !found) {
      const hint = "Select a block to see what is still possible there.";
      element.replaceChildren(el("p", { className: "hint" }, hint));
      return;
    }
    const { id } = statementOf(block);
    const through = found.scenarios.filter(
      ({ path }) => Object.hasOwn(path, id) || enteredBlocks(workspace, Object.keys(path)).has(id),
    );
    const text = through.length
      ? `The selected block runs in ${counted(through.length, "scenario")} of ${found.scenarios.length}.`
      : `No ${found.cuts.length ? "listed " : ""}scenario reaches the selected block.`;
    element.replaceChildren(el("p", {}, text), possibleValues(found.possible[id] ?? {}));
  }

  workspace.addChangeListener((event) => {
    if (!(event instanceof Blockly.Events.Selected)) return;
    // Blockly lets go of a block as soon as the side bar is clicked.
    selected = event.newElementId ?? selected;
    if (element.checkVisibility()) render();
  });
  new IntersectionObserver(render).observe(element);

  return {
    element,
    /** @param {Exploration} exploration */
    show(exploration) {
      found = exploration;
      render();
    },
  };
}
