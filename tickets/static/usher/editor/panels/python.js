// The generated Python. A click on a line selects its block, and a block marks its lines.

import { breakable, el } from "../dom.js";
import { showBlock } from "../paths.js";

const KEYWORDS =
  "and|as|async|await|break|continue|def|elif|else|except|False|for|from|global|if|import|in|is|" +
  "lambda|None|nonlocal|not|or|pass|return|True|try|while";
const TOKEN = new RegExp(
  String.raw`("""[^]*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#.*|\b(?:${KEYWORDS})\b)`,
);

/**
 * @param {Workspace} workspace
 * @returns {Panel & { show: (checked: Checked) => void }}
 */
export function pythonPanel(workspace) {
  const code = el("ol", { className: "python" });
  const hint = el("p", { className: "line warning", hidden: true });
  hint.append("The blocks have errors. The Python follows once they are fixed.");
  /** @type {Checked["spans"]} */
  let spans = [];
  let selected = "";

  function mark() {
    const span = spans.find((each) => each.block === selected);
    [...code.children].forEach((line, n) => {
      line.classList.toggle("marked", !!span && span.first <= n + 1 && n + 1 <= span.last);
    });
    code.querySelector(".marked")?.scrollIntoView({ block: "nearest" });
  }

  workspace.addChangeListener((event) => {
    if (!(event instanceof Blockly.Events.Selected)) return;
    selected = event.newElementId ?? "";
    mark();
  });

  /** @param {number} line */
  function select(line) {
    // Spans come before those that contain them.
    const span = spans.find((each) => each.statement && each.first <= line && line <= each.last);
    // Somebody who drags over the text wants to copy it.
    if (span && getSelection()?.isCollapsed) showBlock(workspace, span.block);
  }

  return {
    title: "Python",
    element: el("div", {}, hint, code),
    show({ python, spans: fresh }) {
      spans = fresh;
      hint.hidden = python !== null;
      code.classList.toggle("outdated", python === null);
      if (python !== null) {
        const lines = coloured(python.trimEnd());
        for (const [n, line] of lines.entries()) line.onclick = () => select(n + 1);
        code.replaceChildren(...lines);
      }
      mark();
    },
  };
}

/** @param {string} python */
function coloured(python) {
  const lines = [el("li")];
  for (const [n, token] of python.split(TOKEN).entries()) {
    const kind = token.startsWith("#") ? "comment" : /^["']/.test(token) ? "string" : "keyword";
    for (const [row, text] of token.split("\n").entries()) {
      if (row) lines.push(el("li"));
      const parts = n % 2 ? [el("span", { className: kind }, text)] : breakable(text, /(?<=\()/);
      lines.at(-1)?.append(...parts);
    }
  }
  // A line that wraps goes on to the right of where it began.
  for (const line of lines) {
    line.style.setProperty("--indent", `${Math.max(line.textContent.search(/\S/), 0) + 2}ch`);
  }
  return lines;
}
