// What an editor shows when someone else has written the draft.

import { showDialog } from "./dialog.js";
import { button, oneAtATime } from "./dom.js";
import { notify, reporting } from "./notices.js";
import { post } from "./server.js";

/** @typedef {import("./draft.js").Draft} Draft */
/** @typedef {import("./canvas.js").Canvas} Canvas */

/**
 * For an editor with unsaved work. Its choices are about this revision of theirs, and no later one.
 * @param {Draft} draft
 * @param {Canvas} canvas
 * @param {Theirs} theirs
 */
export function showConflict(draft, canvas, theirs) {
  const { revision, workspace } = theirs.draft;
  notify(
    "saving",
    "warning",
    `${theirs.news} Yours is not saved, and theirs is revision ${revision}.`,
    differenceButton("What keeping yours would change in theirs", () => ({
      old: workspace,
      new: canvas.text(),
      names: ["Theirs", "Yours"],
      revision,
    })),
    loadButton(draft),
    button("Keep mine", () => draft.keepMine(revision)),
  );
}

/**
 * For an editor with nothing to save.
 * @param {Draft} draft
 * @param {Canvas} canvas
 * @param {Theirs} theirs
 */
export function showOutdated(draft, canvas, theirs) {
  notify(
    "saving",
    "warning",
    `${theirs.news} This page does not show revision ${theirs.draft.revision} yet.`,
    differenceButton("What has changed since this page", () => ({
      old: canvas.text(),
      new: theirs.draft.workspace,
      names: ["This page", "Theirs"],
      revision: theirs.draft.revision,
    })),
    loadButton(draft),
  );
}

/** @param {Draft} draft */
function loadButton(draft) {
  return button(
    "Load theirs",
    reporting("Their draft was not loaded.", () => draft.loadTheirs()),
  );
}

/**
 * @param {string} title
 * @param {() => { old: string, new: string, names: string[], revision: number }} pair
 */
function differenceButton(title, pair) {
  const show = reporting("The difference was not loaded.", async () => {
    const sections = await post("difference/", pair());
    const hint = "Earlier states of the draft are under Revisions.";
    showDialog({ name: "Difference", title, sections, hint, confirmations: [] });
  });
  return button("Show the difference", oneAtATime(show));
}
