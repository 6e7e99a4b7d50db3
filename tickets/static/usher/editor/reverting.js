// The dialogs for making a version active again, and for withdrawing the handler.

import { showDialog } from "./dialog.js";
import { report, reporting } from "./notices.js";
import { isOutdated } from "./previews.js";
import { replaySection } from "./replay.js";
import { get, post } from "./server.js";

/**
 * @param {number} number
 * @param {number | null} active
 */
export function goingBack(number, active) {
  return number < (active ?? 0) ? "Roll back" : "Return";
}

/**
 * Each function opens its dialog.
 * @param {import("./draft.js").Draft} draft
 * @param {EditData} page
 * @param {() => void} changed Called once the active version is another.
 */
export function reverting(draft, page, changed) {
  /** @param {number} number */
  async function rollBack(number) {
    /** @type {Preview & { workspace?: string }} */
    const preview = await post("roll-back/preview/", { number });
    const { active, blocked, sections, workspace } = preview;
    const label = goingBack(number, active);
    /** @param {string} note */
    const action = (note) => send("roll-back/", { number, active, note }, `v${number} is active.`);
    showDialog({
      name: label,
      topic: `v${number}`,
      title: `${label} to v${number} of ${page.queue}`,
      sections,
      replay: !!workspace && replaySection(workspace),
      placeholder: "Why",
      confirmations: [{ label, blocked, action }],
      lookAgain: ifReplaced(() => rollBack(number)),
    });
  }

  async function withdraw() {
    /** @type {Preview} */
    const { active, sections } = await get("withdraw/preview/");
    /** @param {string} note */
    const action = (note) => send("withdraw/", { active, note }, `v${active} is withdrawn.`);
    showDialog({
      name: "Withdraw",
      title: `Withdraw v${active}, the handler of ${page.queue}`,
      sections,
      placeholder: "Why",
      confirmations: [{ label: "Withdraw", action }],
      lookAgain: ifReplaced(withdraw),
    });
  }

  /** @param {() => Promise<void>} open */
  function ifReplaced(open) {
    const again = reporting("Nothing was changed.", () => open().finally(changed));
    return (/** @type {unknown} */ error) => isOutdated(error) && again;
  }

  /**
   * @param {string} url
   * @param {object} request
   * @param {string} message
   */
  async function send(url, request, message) {
    await draft.save();
    /** @type {Opened} */
    const opened = await post(url, request);
    const keep = draft.hasChanges() && opened.changed;
    report("good", `${message}${keep ? " Your draft is kept." : ""}`);
    if (keep || !(await draft.save())) draft.learn({ active: opened.active });
    else draft.open(opened);
    changed();
  }

  return { rollBack, withdraw };
}
