// The blocks' Python. A click on a line shows its block, and a selected block marks its lines.

import { Code } from "../code.js";
import { button, el } from "../dom.js";

/** @param {Workspace} workspace */
export function pythonPanel(workspace) {
  const code = new Code();
  const status = el("p", { role: "status" });
  const wide = button("Wide", widen, "quiet");
  wide.ariaPressed = "false";
  const bar = el("div", { className: "code-bar" }, status, wide);
  const element = el("div", { className: "code-panel" }, bar, code.element);
  /** @type {Checked} */
  let checked = { python: "", spans: [], diagnostics: [] };
  /** The last Python that the blocks had. */
  let last = "";
  /** @type {Block | null} */
  let pointed = null;

  function widen() {
    wide.ariaPressed = String(wide.ariaPressed !== "true");
  }

  /** The blocks' spans in the text on show. None begins or ends in an edited part. */
  function spans() {
    const place = placing(checked.python ?? "", code.text);
    return checked.spans
      .map((each) => ({ ...each, first: place(each.first), last: place(each.last) }))
      .filter((each) => each.first && each.last);
  }

  function unpoint() {
    if (pointed && !pointed.isDeadOrDying() && pointed !== Blockly.getSelected()) {
      pointed.removeSelect();
    }
    pointed = null;
  }

  workspace.addChangeListener((event) => {
    if (!(event instanceof Blockly.Events.Selected)) return;
    if (event.newElementId) unpoint();
    code.mark(spans().find((each) => each.block === event.newElementId));
  });

  code.onClick((clicked) => {
    const line = placing(code.text, checked.python ?? "")(clicked);
    // Spans come before those that contain them.
    const span = checked.spans.find(
      (each) => each.statement && each.first <= line && line <= each.last,
    );
    unpoint();
    pointed = workspace.getBlockById(span?.block ?? "");
    if (!pointed) return;
    // To select it for real would take the keyboard away from the text.
    pointed.addSelect();
    workspace.scrollBoundsIntoView(pointed.getBoundingRectangleWithoutChildren());
  });
  code.onType(unpoint);

  return {
    title: "Python",
    element,
    code,
    status,
    /**
     * @param {Checked} fresh
     * @param {boolean} isEdited The text is the author's, and stays.
     */
    show(fresh, isEdited = false) {
      checked = fresh;
      const { python, diagnostics } = checked;
      last = python ?? last;
      code.element.classList.toggle("outdated", python === null && !isEdited);
      if (!isEdited) {
        code.show(last, last === code.text);
        status.className = python === null ? "warning" : "";
        status.textContent =
          python === null ? "The blocks have errors. The Python follows once they are fixed." : "";
      }
      const placed = new Map(spans().map((each) => [each.block, each]));
      code.mark(placed.get(Blockly.getSelected()?.id ?? ""));
      if (isEdited) return;
      code.annotate(
        diagnostics.map((each) => ({ ...each, line: placed.get(each.block_id)?.first ?? 0 })),
      );
    },
  };
}

/**
 * Gives the place that a line of a text has in an edit of it, or 0 if it lies between the first
 * difference and the last.
 * @param {string} text
 * @param {string} edit
 */
function placing(text, edit) {
  const [old, now] = [text.split("\n"), edit.split("\n")];
  const most = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === now[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  return (/** @type {number} */ line) => {
    if (line <= head) return line;
    return line > old.length - tail ? line + now.length - old.length : 0;
  };
}
