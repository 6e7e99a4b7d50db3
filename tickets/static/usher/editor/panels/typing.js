// The draft's Python tab: typing in it, and applying what was typed to the blocks.

import { completions } from "../completion.js";
import { button, el, messageOf, oneAtATime, singleClicks } from "../dom.js";
import { dismiss, notify, report, reportForNow } from "../notices.js";
import { inWords } from "../problems.js";
import { post } from "../server.js";
import { pythonPanel } from "./python.js";

const PAUSE_MS = 300;
const RETRY_MS = 3000;
/** It warns against editing a generated file. It stays in the text, since the converter heeds it. */
const NOTICE = /(?<=^""".*)\n\nGenerated from blocks: .*\n(?=""")/;
const SAYS = {
  broken: "Not applied. The blocks have errors: fix or undo those first.",
  behind: "Not applied. The blocks have changes that this text lacks.",
  ready: "Not applied yet.",
};

/**
 * @param {import("../canvas.js").Canvas} canvas
 * @param {import("../draft.js").Draft} draft
 * @param {EditData} page
 * @returns {Panel & { show: (checked: Checked) => void }}
 */
export function typingPanel(canvas, draft, page) {
  const panel = pythonPanel(canvas.workspace);
  const { code, status } = panel;
  const problems = el("ul", { className: "code-problems", ariaLabel: "Lines to look at" });
  const applying = button("Apply", attempt("Nothing was applied.", apply), "primary");
  const catchingUp = button(
    "Bring them in",
    attempt("Nothing was brought in.", catchUp),
    "primary",
  );
  const discarding = button("Discard text", attempt("Nothing was discarded.", discard));
  applying.title = "Change the blocks to match this text (Ctrl+Enter)";
  status.after(singleClicks(el("div", {}, discarding, catchingUp, applying)));
  panel.element.append(problems);
  /** @type {Checked | null} */
  let checked = null;
  let asked = { text: "", timer: 0 };
  /** @type {HTMLElement | undefined} What was said of the last step, until the author types on. */
  let said;

  /**
   * @param {string} lead
   * @param {() => Promise<void>} work
   */
  function attempt(lead, work) {
    return oneAtATime(() =>
      work().catch((error) => {
        said = report("error", `${lead} ${messageOf(error)}`);
      }),
    );
  }

  function render() {
    const typed = canvas.unapplied;
    if (typed) code.show(typed.text, typed.text === code.text);
    else if (checked) panel.show(checked);
    code.fold(NOTICE);
    // Until the blocks' Python is known, there is nothing to begin from.
    code.readOnly = !page.mayDraft || (!typed && !checked?.python);
    const state = standing();
    applying.hidden = !page.mayDraft || (state !== "ready" && state !== "broken");
    applying.disabled = state === "broken";
    catchingUp.hidden = !page.mayDraft || state !== "behind";
    discarding.hidden = !page.mayDraft || !state;
    if (state) {
      Object.assign(status, { className: "warning", textContent: SAYS[state] });
      code.element.classList.remove("outdated");
    } else if (page.mayDraft && checked?.python) {
      Object.assign(status, { className: "", textContent: "Type here to change the blocks." });
    }
    if (state && panel.element.hidden) {
      notify("unapplied", "warning", "The Python tab has text that is not applied to the blocks.");
    } else dismiss("unapplied");
    keepChecked(typed);
  }

  function standing() {
    if (!canvas.unapplied) return null;
    if (checked?.python === null) return "broken";
    return !checked || checked.python === canvas.unapplied.begun_from ? "ready" : "behind";
  }

  /** @param {Unapplied | null} typed */
  function keepChecked(typed) {
    if (typed && asked.timer && typed.text === asked.text) return;
    clearTimeout(asked.timer);
    asked = { text: typed?.text ?? "", timer: 0 };
    if (typed) checkIn(PAUSE_MS);
    else problems.replaceChildren();
  }

  /** @param {number} delay */
  function checkIn(delay) {
    const own = asked;
    own.timer = setTimeout(async () => {
      const answer = await post("python/check/", { text: own.text }).catch((error) => error);
      if (own !== asked) return;
      if (answer instanceof Error) {
        code.annotate([]);
        problems.replaceChildren(el("li", {}, `The text is not checked. ${messageOf(answer)}`));
        return checkIn(RETRY_MS);
      }
      code.annotate(answer.diagnostics);
      problems.replaceChildren(...answer.diagnostics.map(row));
    }, delay);
  }

  /** @param {Diagnostic} each */
  function row(each) {
    return el(
      "li",
      { className: each.severity },
      el("span", { className: "badge" }, each.severity),
      each.line > 0 && button(`Line ${each.line}`, () => code.focus(each), "link"),
      el("span", {}, inWords(each)),
    );
  }

  /**
   * Asks a route about the text and the blocks. An answer about older ones would undo an edit.
   * @param {string} route
   */
  async function ask(route) {
    const [typed, workspace] = [canvas.unapplied, canvas.drawn()];
    const answer = await post(route, { ...typed, workspace });
    if (typed === canvas.unapplied && workspace === canvas.drawn()) return answer;
    throw new Error("The text or the blocks changed meanwhile. Try again.");
  }

  async function apply() {
    // The text as it was typed stays among the revisions.
    if (!(await draft.save())) throw new Error("The draft must be saved first.");
    if (!canvas.unapplied) return;
    const answer = await ask("python/apply/");
    canvas.edit(answer.workspace);
    checked = answer.checked;
    canvas.unapplied = null;
    code.show(code.text);
    dismiss("done");
    render();
    code.focus();
  }

  async function catchUp() {
    await draft.save();
    if (!canvas.unapplied) return;
    const { text, begun_from, clashes } = await ask("python/catch-up/");
    // Its earlier states lack the blocks' changes, so it must not be possible to undo to them.
    code.show(text);
    keep({ text, begun_from });
    code.focus();
    said = report(
      clashes ? "warning" : "good",
      clashes
        ? "Some lines were changed both ways. Keep what you want between <<<<<<< and >>>>>>>."
        : "The text has the blocks' changes too.",
    );
  }

  async function discard() {
    const typed = canvas.unapplied;
    if (!(await draft.save())) throw new Error("The draft must be saved first.");
    if (typed !== canvas.unapplied) throw new Error("The text changed meanwhile.");
    keep(null);
    const back = button("Take it back", () => keep(typed));
    said = reportForNow("The text is discarded. It is kept under Revisions.", back);
  }

  /** @param {Unapplied | null} typed */
  function keep(typed) {
    said?.remove();
    canvas.unapplied = typed && typed.text !== typed.begun_from ? typed : null;
    render();
  }

  code.onType(() => {
    keep({ text: code.text, begun_from: canvas.unapplied?.begun_from ?? checked?.python ?? "" });
  });
  code.complete((before) => completions(page.vocabulary, before));
  code.onKeys("Ctrl-Enter", () => applying.hidden || applying.click());
  code.onUndoBeyond((redo) => canvas.unapplied || canvas.workspace.undo(redo));
  canvas.onUnapplied(render);
  new MutationObserver(render).observe(panel.element, { attributeFilter: ["hidden"] });

  return {
    ...panel,
    show(fresh) {
      checked = fresh;
      if (canvas.unapplied) panel.show(fresh, true);
      render();
    },
  };
}
