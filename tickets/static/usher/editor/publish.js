// The dialog that shows what publishing would change. The server decides its sections.

import { showDialog } from "./dialog.js";
import { report } from "./notices.js";
import { showBlock } from "./paths.js";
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

  /** @param {string} note */
  async function publish(note) {
    const { number } = await post("publish/", { workspace, active: preview.active, note });
    draft.learn({ active: number, base: number, changed: false });
    report("good", `Published v${number}. Workers use it from their next pass.`);
    published();
  }

  showDialog({
    name: "Publish",
    title: `${page.mayPublish ? "Publish" : "Review"} ${page.queue}`,
    sections: preview.sections,
    replay:
      preview.replayable &&
      replaySection(workspace, { show: (id) => showBlock(canvas.workspace, id) }),
    placeholder: "What changes, and why",
    hint: page.mayPublish ? "" : "Your draft is saved. Ask a publisher to publish it.",
    confirmations: page.mayPublish
      ? [{ label: "Publish", blocked: preview.blocked, action: publish }]
      : [],
  });
}
