// What the dialogs of a draft and of a request for review make of a preview, besides its sections.

import { el } from "./dom.js";
import { replaySection } from "./replay.js";
import { ServerError } from "./server.js";

/**
 * @param {Proposal} preview
 * @param {(id: string) => void} [show] Selects a block of the first part, which is on the canvas.
 */
export function replays({ parts, replayable }, show) {
  const sections = parts.flatMap(({ queue, workspace }, n) => {
    if (!replayable.includes(queue)) return [];
    const title = parts.length > 1 ? `Replay of ${queue}` : undefined;
    return [replaySection(workspace, { queue, title, show: n ? undefined : show })];
  });
  return sections.length > 0 && el("div", {}, ...sections);
}

/**
 * Why a publisher is not offered to publish, if so.
 * @param {Proposal} preview
 */
export function secondPersonLine({ needsAnother }) {
  const text =
    "This installation requires a second person, so another publisher must publish this.";
  return needsAnother && el("p", { className: "line warning" }, text);
}

/**
 * Whether a failure means that the dialog no longer shows what is there.
 * @param {unknown} error
 */
export function isOutdated(error) {
  return error instanceof ServerError && ["replaced", "draft_changed"].includes(error.code);
}
