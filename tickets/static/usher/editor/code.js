// A Python editor. Only this module knows that it is Ace. Lines count from 1.

import { el } from "./dom.js";
import { inWords } from "./problems.js";
import { onTheme } from "./theme.js";

/**
 * @typedef {object} Completion
 * @property {string} value
 * @property {string} kind
 * @property {string} [help]
 */

export class Code {
  element = el("div", { className: "python" });
  #editor;
  /** The text is being changed by `show`, and not by the author. */
  #isShowing = false;
  /** @type {number[]} */
  #marks = [];
  /** @type {number[]} */
  #underlines = [];

  constructor() {
    this.#editor = ace.edit(this.element, {
      mode: "ace/mode/python",
      readOnly: true,
      wrap: true,
      newLineMode: "unix",
      useWorker: false,
      // Ace's pairing of quotes takes the closing one of f"{n}" for an opening one, and doubles it.
      behavioursEnabled: false,
      showPrintMargin: false,
      showFoldWidgets: false,
      displayIndentGuides: false,
      highlightActiveLine: false,
      // Tab indents only after Enter or a click, and Esc gives it back to the page.
      enableKeyboardAccessibility: true,
      textInputAriaLabel: "The handler's Python",
    });
    // These would fetch more of Ace, which is not there to fetch.
    const lazy = ["showSettingsMenu", "openCommandPalette", "goToNextError", "goToPreviousError"];
    for (const name of [...lazy, "gotoline"]) this.#editor.commands.removeCommand(name);
    this.#editor.renderer.setScrollMargin(8, 8, 0, 0);
    // The colours are in code.css. Ace's own pop-ups ask only whether the theme is dark.
    onTheme((isDark) => this.#editor.setTheme({ cssClass: "usher-code", cssText: "", isDark }));
    new ResizeObserver(() => this.#editor.resize()).observe(this.element);
  }

  get text() {
    return this.#editor.getValue();
  }

  /** @param {boolean} readOnly */
  set readOnly(readOnly) {
    this.#editor.setReadOnly(readOnly);
  }

  /**
   * Puts another text in place, with the cursor and the view where they were.
   * @param {string} text
   * @param {boolean} undoable Otherwise what was typed before can no longer be undone either.
   */
  show(text, undoable = false) {
    const { session } = this.#editor;
    if (text !== this.text) {
      const cursor = this.#editor.getCursorPosition();
      this.#isShowing = true;
      session.doc.setValue(text);
      this.#isShowing = false;
      session.selection.moveToPosition(cursor);
    }
    if (!undoable) session.getUndoManager().reset();
  }

  /** @param {RegExp} part Folds its first match away. It stays in the text, and keeps its lines. */
  fold(part) {
    const { session } = this.#editor;
    const found = part.exec(this.text);
    if (!found) return;
    const [start, end] = [0, found[0].length].map((n) =>
      session.doc.indexToPosition(found.index + n, 0),
    );
    // Ace colours the lines that it draws, each going by the last. It would miss a string's end.
    for (let row = start.row; row <= end.row; row++) session.getTokens(row);
    if (session.getFoldAt(start.row, start.column, 1)) return;
    session.addFold("…", ace.Range.fromPoints(start, end));
  }

  /** @param {() => void} listener Called when the author has changed the text. */
  onType(listener) {
    // One key can make several changes, as when it replaces a selection.
    this.#editor.on("change", () => this.#isShowing || queueMicrotask(listener));
  }

  /** @param {(line: number) => void} listener Not called for a drag over the text. */
  onClick(listener) {
    this.element.addEventListener("click", () => {
      if (this.#editor.selection.isEmpty()) listener(this.#editor.getCursorPosition().row + 1);
    });
  }

  /**
   * @param {string} keys Such as "Ctrl-Enter". On a Mac, Command stands for Ctrl.
   * @param {() => unknown} exec
   */
  onKeys(keys, exec) {
    const bindKey = { win: keys, mac: keys.replaceAll("Ctrl", "Command") };
    this.#editor.commands.addCommand({
      name: keys,
      bindKey,
      readOnly: true,
      exec: () => void exec(),
    });
  }

  /** @param {(redo: boolean) => void} listener Called when the text has nothing to undo or redo. */
  onUndoBeyond(listener) {
    const history = this.#editor.session.getUndoManager();
    this.onKeys("Ctrl-Z", () => (history.canUndo() ? this.#editor.undo() : listener(false)));
    this.onKeys("Ctrl-Shift-Z|Ctrl-Y", () =>
      history.canRedo() ? this.#editor.redo() : listener(true),
    );
  }

  /** @param {(before: string) => Completion[]} offer Given the text up to the cursor. */
  complete(offer) {
    /** @type {import("ace-builds").Ace.Completer} */
    const completer = {
      identifierRegexps: [/[\w-]/],
      triggerCharacters: [".", '"', "'"],
      getCompletions(_editor, session, end, _prefix, done) {
        const before = session.getTextRange(new ace.Range(0, 0, end.row, end.column));
        const found = offer(before);
        done(
          null,
          found.map(({ value, kind, help }) => ({ value, meta: kind, docText: help })),
        );
      },
    };
    const own = [completer];
    this.#editor.setOptions({ enableBasicAutocompletion: own, enableLiveAutocompletion: own });
  }

  /** @param {{ first: number, last: number }} [lines] With none, nothing is marked. */
  mark(lines) {
    const { session } = this.#editor;
    for (const id of this.#marks.splice(0)) session.removeMarker(id);
    if (!lines) return;
    const range = new ace.Range(lines.first - 1, 0, lines.last - 1, Infinity);
    this.#marks.push(session.addMarker(range, "marked", "fullLine"));
    if (!this.#editor.isRowFullyVisible(range.start.row)) {
      this.#editor.scrollToLine(range.start.row, true, false);
    }
  }

  /** @param {Diagnostic[]} diagnostics */
  annotate(diagnostics) {
    const { session } = this.#editor;
    const placed = diagnostics.filter((each) => each.line);
    session.setAnnotations(
      placed.map((each) => ({
        row: each.line - 1,
        column: each.column,
        text: inWords(each),
        type: each.severity,
      })),
    );
    for (const id of this.#underlines) session.removeMarker(id);
    this.#underlines = placed.map(({ line, column, severity }) => {
      const text = session.getLine(line - 1);
      const start = Math.max(Math.min(column, text.length - 1), text.search(/\S/), 0);
      const range = new ace.Range(line - 1, start, line - 1, text.length);
      return session.addMarker(range, `underlined ${severity}`, "text");
    });
  }

  /** @param {Diagnostic} [place] By default the cursor stays where it is. */
  focus(place) {
    if (place) this.#editor.gotoLine(place.line, place.column, false);
    this.#editor.focus();
  }
}
