// The dialog in which a person sees what a change to the active version would do, and confirms it.
// The server decides its sections.

import { button, el, messageOf } from "./dom.js";
import { dismiss, report } from "./notices.js";
import { ServerError } from "./server.js";

/** @type {Map<string, string>} Notes that were typed and not sent, by their topics. */
const unsent = new Map();

/**
 * @typedef {object} Confirmation
 * @property {string} label The button's text.
 * @property {boolean} [blocked]
 * @property {(note: string) => Promise<unknown>} action The dialog closes when this resolves. If
 *   it rejects, the dialog stays, and shows why.
 */

/**
 * @param {object} parts
 * @param {string} parts.name What a screen reader calls the dialog.
 * @param {string} parts.title
 * @param {(HTMLElement | false | "" | undefined)[]} [parts.lead] Shown before the sections.
 * @param {Preview["sections"]} parts.sections
 * @param {HTMLElement | false} [parts.replay] From `replaySection`.
 * @param {Confirmation[]} parts.confirmations The last is the main one. With none, the dialog only
 *   informs.
 * @param {boolean} [parts.byClickOnly] Enter in the note does not press the main one.
 * @param {string} [parts.topic] What the note is about, if the name does not say. However the dialog
 *   closes, an unsent note comes back in the next one of its topic.
 * @param {string} [parts.noteLabel]
 * @param {string} [parts.placeholder] Of the note.
 * @param {string} [parts.hint] Shown in the footer.
 * @param {(error: unknown) => (() => unknown) | false} [parts.lookAgain] For a failure which means
 *   that the dialog is out of date, what opens a fresh one.
 */
export function showDialog({ name, title, sections, replay, confirmations, ...more }) {
  const note = el("input", { maxLength: 2000, placeholder: more.placeholder ?? "" });
  const { topic = name } = more;
  note.value = unsent.get(topic) ?? "";
  note.oninput = () => unsent.set(topic, note.value);
  const failure = el("p", { className: "line error", role: "alert", hidden: true });
  const close = button(confirmations.length ? "Cancel" : "Close", () => dialog.close());
  const buttons = confirmations.map((each) => button(each.label, () => confirm(each)));
  const main = buttons.at(-1);
  if (main) main.className = "primary";
  // Enter in the note then presses it.
  if (main && !more.byClickOnly) main.type = "submit";

  /** @param {boolean} on */
  function enable(on) {
    for (const [n, each] of buttons.entries()) each.disabled = !on || !!confirmations[n].blocked;
  }

  /** @param {Confirmation} confirmation */
  async function confirm({ label, action }) {
    // An earlier success must not pass for this one's.
    dismiss("done");
    enable(false);
    // What is sent cannot be cancelled.
    close.disabled = true;
    try {
      await action(note.value);
      unsent.delete(topic);
      dialog.close();
    } catch (error) {
      close.disabled = false;
      const inDoubt = error instanceof ServerError && error.code === "unreachable";
      const doubt = " It may have been done all the same. It is safe to try again.";
      const why = `${messageOf(error)}${inDoubt ? doubt : ""}`;
      // Escape closes it all the same.
      if (!dialog.open) {
        return void report("error", `${title}: ${inDoubt ? "" : `“${label}” failed. `}${why}`);
      }
      const reopen = more.lookAgain?.(error);
      failure.replaceChildren(`${why} `);
      failure.hidden = false;
      if (!reopen) return enable(true);
      const again = button("Look again", () => {
        dialog.close();
        reopen();
      });
      failure.append(again);
    }
  }

  const content = [...(more.lead ?? []), ...sectionsWith(sections, replay)];
  const form = el(
    "form",
    { onsubmit: (event) => event.preventDefault() },
    el("h2", {}, title),
    el("div", { className: "sections", tabIndex: 0 }, ...content),
    failure,
    el(
      "footer",
      {},
      more.hint && el("p", { className: "hint" }, more.hint),
      main && el("label", {}, more.noteLabel ?? "Note", note),
      close,
      ...buttons,
    ),
  );
  const onclose = () => dialog.remove();
  const dialog = el("dialog", { className: "confirming", ariaLabel: name, onclose }, form);
  enable(true);
  document.body.append(dialog);
  dialog.showModal();
  note.focus();
  return {
    note: () => note.value,
    freeze: () => form.toggleAttribute("inert", true),
    close: () => dialog.close(),
  };
}

/**
 * The sections as elements, with the replay before the first that shows code.
 * @param {Preview["sections"]} sections
 * @param {HTMLElement | false} [replay]
 */
export function sectionsWith(sections, replay) {
  const shown = sections.map(section);
  const code = sections.findIndex((each) => each.code);
  if (replay) shown.splice(code < 0 ? shown.length : code, 0, replay);
  return shown;
}

/** @param {Preview["sections"][number]} section */
function section({ title, lines, code }) {
  const shown = lines.map((line) => el("p", { className: `line ${line.tone}` }, line.text));
  const body = el("div", { className: code ? "diff" : "" }, ...shown);
  return el("section", {}, el("h3", {}, title), body);
}
