// The compiler's diagnostics: on their blocks, and in a list under the canvas.

import { button, byId, el } from "./dom.js";
import { showBlock } from "./paths.js";

/**
 * @param {Workspace} workspace
 * @param {Diagnostic[]} diagnostics
 */
export function showProblems(workspace, diagnostics) {
  for (const block of workspace.getAllBlocks(false)) {
    const own = diagnostics.filter((each) => each.block_id === block.id);
    block.setWarningText(own.map(inWords).join("\n") || null, "usher");
    const isWrong = own.some((each) => each.severity === "error");
    block.getSvgRoot().classList.toggle("usher-wrong", isWrong);
  }
  const items = diagnostics.map((each) => {
    const show = () => showBlock(workspace, each.block_id);
    return el(
      "li",
      { className: each.severity },
      el("span", { className: "badge" }, each.severity),
      each.block_label && button(each.block_label, show, "link"),
      el("span", {}, inWords(each)),
    );
  });
  byId("problems").replaceChildren(...items);
}

/** @param {Diagnostic} diagnostic */
export function inWords({ message, suggestion }) {
  return `${message} ${suggestion}`.trim();
}
