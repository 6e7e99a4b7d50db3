// The page of a request for review: its blocks, and the dialog in which a publisher decides.

import "./compare.js";
import { showDialog } from "./dialog.js";
import { el, pageData } from "./dom.js";
import { notify, reporting } from "./notices.js";
import { isOutdated, replays, secondPersonLine } from "./previews.js";
import { toneOf } from "./requests.js";
import { post, ServerError } from "./server.js";

/** @type {ReviewData} */
const page = pageData();
const { request } = page;
notify("submitted", "waiting", request.submitted);
if (request.closed) notify("closed", toneOf(request), request.closed);
if (request.caution) notify("caution", "warning", request.caution);

/**
 * @param {string} route
 * @param {object} value
 */
async function close(route, value) {
  await post(route, value);
  location.reload();
}

async function decide(note = "") {
  /** @type {Proposal} */
  const preview = await post("preview/", {});
  const seen = Object.fromEntries(
    preview.parts.map(({ queue, active, revision }) => [queue, { active, revision }]),
  );
  /** @type {import("./dialog.js").Confirmation[]} */
  const confirmations = [
    { label: "Send back", action: (note) => close("send-back/", { note }) },
    {
      label: "Publish",
      blocked: preview.blocked || preview.needsAnother,
      action: (note) => close("publish/", { note, seen }),
    },
  ];
  const dialog = showDialog({
    name: "Review",
    title: request.title,
    lead: [
      el("p", { className: "line" }, request.submitted),
      page.mayPublish && secondPersonLine(preview),
    ],
    sections: preview.sections,
    replay: replays(preview),
    note,
    noteLabel: "Comment",
    placeholder: "To send it back, say what should change",
    // Enter after a comment would publish what its writer may mean to send back.
    byClickOnly: true,
    confirmations: page.mayPublish ? confirmations : [],
    lookAgain(error) {
      if (error instanceof ServerError && error.code === "closed") return () => location.reload();
      return isOutdated(error) && reporting("Nothing was published.", () => decide(dialog.note()));
    },
  });
}

/**
 * Runs one at a time, so that a double click acts once.
 * @param {string} id A button, which the page may lack.
 * @param {string} failure
 * @param {() => Promise<unknown>} work
 */
function onClick(id, failure, work) {
  const control = document.getElementById(id);
  control?.addEventListener("click", async () => {
    if (control.ariaDisabled) return;
    control.ariaDisabled = "true";
    await reporting(failure, work)();
    control.ariaDisabled = null;
  });
}

onClick("decide", "It cannot be reviewed.", () => decide());
onClick("withdraw", "It was not withdrawn.", () => close("withdraw/", {}));
