// The page of a request for review: its blocks, and the dialog in which a publisher decides.

import "./compare.js";
import { showDialog } from "./dialog.js";
import { el, oneAtATime, pageData } from "./dom.js";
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

async function decide() {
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
    noteLabel: "Comment",
    placeholder: "To send it back, say what should change",
    // Enter after a comment would publish what its writer may mean to send back.
    byClickOnly: true,
    confirmations: page.mayPublish ? confirmations : [],
    lookAgain(error) {
      const isClosed = error instanceof ServerError && error.code === "closed";
      // A closed request has no dialog in which a typed comment could come back.
      if (isClosed) return !dialog.note() && (() => location.reload());
      return isOutdated(error) && reporting("Nothing was published.", decide);
    },
  });
}

document
  .getElementById("decide")
  ?.addEventListener("click", oneAtATime(reporting("It cannot be reviewed.", decide)));
document
  .getElementById("withdraw")
  ?.addEventListener(
    "click",
    oneAtATime(reporting("It was not withdrawn.", () => close("withdraw/", {}))),
  );
// Until this script has loaded, a click on either would be lost.
for (const id of ["decide", "withdraw"]) document.getElementById(id)?.removeAttribute("disabled");
