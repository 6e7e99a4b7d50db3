// Tells the server that this editor is open, and learns who else's is and what they have done.

import { showOutdated } from "./conflicts.js";
import { byId } from "./dom.js";
import { dismiss, report } from "./notices.js";
import { get, post } from "./server.js";

const EVERY_MS = 5000;

/**
 * @typedef {object} Heard
 * @property {string[]} others
 * @property {number} revision
 * @property {number | null} active
 * @property {{ version: number, news: string } | null} published What became of the revision that
 *   was named, if it was published and nothing has been drafted since.
 */

/**
 * @param {import("./draft.js").Draft} draft
 * @param {import("./canvas.js").Canvas} canvas
 */
export function keepPresent(draft, canvas) {
  const { tab } = draft;
  let timer = 0;
  let told = 0;

  async function listen() {
    const asked = await draft.atRest();
    /** @type {Heard} */
    const heard = await post("presence/", { tab, revision: draft.state.revision });
    const { others, revision, active, published } = heard;
    const names = new Intl.ListFormat("en").format(others);
    Object.assign(byId("others"), { hidden: !names, textContent: `Also open: ${names}` });
    // A write of this editor's own finds out for itself.
    if (!asked || asked !== (await draft.atRest())) return;
    if (published) {
      dismiss("saving");
      if (asked.changed) report("good", published.news);
      draft.learn({ revision, active, base: published.version, changed: false });
    } else if (revision !== asked.revision && revision !== told) {
      /** @type {Theirs} */
      const theirs = await get("theirs/");
      if (asked !== (await draft.atRest())) return;
      told = theirs.draft.revision;
      showOutdated(draft, canvas, theirs);
    }
    if (active !== draft.state.active) draft.learn({ active });
  }

  async function look() {
    // Who is there cannot be known meanwhile. An outage is reported when it keeps work from saving.
    await listen().catch(() => {
      byId("others").hidden = true;
    });
    clearTimeout(timer);
    timer = setTimeout(look, EVERY_MS);
  }

  addEventListener("focus", look);
  addEventListener("pagehide", () => post("leave/", { tab }, { keepalive: true }).catch(() => {}));
  look();
}
