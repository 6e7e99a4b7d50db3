// Tells the server that this editor is open, and learns who else's is and what they have done.

import { byId } from "./dom.js";
import { get, post } from "./server.js";

const EVERY_MS = 5000;

/** @param {import("./draft.js").Draft} draft */
export function keepPresent(draft) {
  const { tab } = draft;
  let timer = 0;
  let told = 0;

  async function listen() {
    const asked = await draft.atRest();
    /** @type {{ others: string[], revision: number, active: number | null, base: number | null }} */
    const { others, revision, active, base } = await post("presence/", { tab });
    const names = new Intl.ListFormat("en").format(others);
    Object.assign(byId("others"), { hidden: !names, textContent: `Also open: ${names}` });
    // A write of this editor's own finds out for itself.
    if (!asked || asked !== (await draft.atRest())) return;
    if (revision !== asked.revision && revision !== told) {
      /** @type {Theirs} */
      const theirs = await get("theirs/");
      if (asked !== (await draft.atRest())) return;
      told = theirs.draft.revision;
      draft.hear(theirs);
    } else if (active !== asked.active) {
      // A draft that was edited during its review goes on from the version that the review made.
      draft.learn({ active, base: (revision === asked.revision && base) || asked.base });
    }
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
