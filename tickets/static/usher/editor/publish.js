// The dialog that shows what publishing would change. The server decides its sections.

import { button, el, messageOf } from "./dom.js";
import { report } from "./notices.js";
import { replaySection } from "./replay.js";
import { post } from "./server.js";

/**
 * @param {import("./canvas.js").Canvas} canvas
 * @param {import("./draft.js").Draft} draft
 * @param {EditData} page
 * @param {() => void} published
 * @returns {Promise<void>}
 */
export async function review(canvas, draft, page, published) {
  if (!(await draft.save())) throw new Error("The draft must be saved first.");
  const workspace = canvas.text();
  /** @type {Preview} */
  const preview = await post("preview/", { workspace, base: draft.state.base });
  // The canvas could be edited while the server was checking it.
  if (workspace !== canvas.text()) return review(canvas, draft, page, published);

  const sections = preview.sections.map(section);
  const diff = preview.sections.findIndex((each) => each.code);
  if (preview.replayable) sections.splice(diff, 0, replaySection(workspace));

  const note = el("input", { maxLength: 2000, placeholder: "What changes, and why" });
  const failure = el("p", { className: "line error", role: "alert", hidden: true });
  const submit = el("button", { className: "primary", disabled: preview.blocked }, "Publish");
  const close = button(page.mayPublish ? "Cancel" : "Close", () => dialog.close());
  const footer = page.mayPublish
    ? [el("label", {}, "Note", note), close, submit]
    : [
        el("p", { className: "hint" }, "Your draft is saved. Ask a publisher to publish it."),
        close,
      ];
  const form = el(
    "form",
    {},
    el("h2", {}, `${page.mayPublish ? "Publish" : "Review"} ${page.queue}`),
    el("div", { className: "sections", tabIndex: 0 }, ...sections),
    failure,
    el("footer", {}, ...footer),
  );
  const dialog = el("dialog", { ariaLabel: "Publish", onclose: () => dialog.remove() }, form);

  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      const publication = { workspace, active: preview.active, note: note.value };
      const { number } = await post("publish/", publication);
      draft.learn({ active: number, base: number, changed: false });
      report("good", `Published v${number}. Workers use it from their next pass.`);
      dialog.close();
      published();
    } catch (error) {
      Object.assign(failure, { hidden: false, textContent: messageOf(error) });
      submit.disabled = false;
    }
  };
  document.body.append(dialog);
  dialog.showModal();
  note.focus();
}

/** @param {Preview["sections"][number]} section */
function section({ title, lines, code }) {
  const shown = lines.map((line) => el("p", { className: `line ${line.tone}` }, line.text));
  const body = el("div", { className: code ? "diff" : "" }, ...shown);
  return el("section", {}, el("h3", {}, title), body);
}
