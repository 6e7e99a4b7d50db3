// Publishing the draft, or submitting it for review, alone or with those of other statuses.

import { showDialog } from "./dialog.js";
import { el, messageOf } from "./dom.js";
import { report, reporting } from "./notices.js";
import { showBlock } from "./paths.js";
import { isOutdated, replays, secondPersonLine } from "./previews.js";
import { post, ServerError } from "./server.js";

/** @param {EditData} page */
export function nothingSent(page) {
  return `Nothing was ${page.mayPublish ? "published" : "submitted"}.`;
}

/**
 * @param {import("./canvas.js").Canvas} canvas
 * @param {import("./draft.js").Draft} draft
 * @param {EditData} page
 * @param {() => void} done Called after a publish or a submission.
 */
export function review(canvas, draft, page, done) {
  /**
   * @param {string[]} [others] The queues whose drafts go with this one. By default they are those
   *   that were submitted with it.
   * @param {string} [news] What happened to the draft since the page showed it.
   * @returns {Promise<void>}
   */
  async function open(others, news) {
    const revision = await draft.seenRevision();
    const workspace = canvas.text();
    /** @type {Proposal} */
    let preview;
    try {
      const { base } = draft.state;
      preview = await post("preview/", {
        workspace,
        base,
        revision,
        others,
        as_submitted: !others,
      });
    } catch (error) {
      if (!(error instanceof ServerError && error.code === "draft_changed")) throw error;
      await draft.loadTheirs();
      return open(others, `${messageOf(error)} The page and this dialog show it as it is.`);
    }
    // The canvas could be edited while the server was checking it.
    if (workspace !== canvas.text()) return open(others, news);
    show(preview, news);
  }

  /**
   * @param {Proposal} preview
   * @param {string} [news]
   */
  function show(preview, news) {
    const [{ queue: _, ...own }, ...others] = preview.parts;
    const chosen = others.map((each) => each.queue);

    /** @param {string} note */
    async function publish(note) {
      const { number } = await post("publish/", { ...own, others, note });
      draft.learn({ active: number, base: number, changed: false });
      const what = others.length ? preview.replayable.join(" and ") : `v${number}`;
      const them = preview.replayable.length > 1 ? "them" : "it";
      report("good", `Published ${what}. Workers use ${them} from their next pass.`);
      done();
    }

    /** @param {string} note */
    async function submit(note) {
      await post("submit/", { ...own, others, note });
      done();
    }

    /** @param {string[]} queues */
    const reopen = (queues) => reporting(nothingSent(page), () => open(queues))();

    const direct = page.mayPublish && !preview.needsAnother;
    const dialog = showDialog({
      name: "Publish",
      title: `${direct ? "Publish" : "Submit"} ${[page.queue, ...chosen].join(" and ")}`,
      lead: [
        news && el("p", { className: "line warning" }, news),
        page.mayPublish && secondPersonLine(preview),
        together(preview.choices ?? {}, chosen, async (queues) => {
          // This dialog stays until the next is ready, and must confirm nothing meanwhile.
          dialog.freeze();
          await reopen(queues);
          dialog.close();
        }),
      ],
      sections: preview.sections,
      replay: replays(preview, (id) => showBlock(canvas.workspace, id)),
      placeholder: "What changes, and why",
      confirmations: [
        { label: "Submit for review", blocked: preview.blocked, action: submit },
        ...(direct ? [{ label: "Publish", blocked: preview.blocked, action: publish }] : []),
      ],
      lookAgain: (error) => isOutdated(error) && (() => reopen(chosen)),
    });
  }

  return open();
}

/**
 * A checkbox for each other status that has a draft.
 * @param {Record<string, string[]>} choices Who drew each.
 * @param {string[]} chosen
 * @param {(queues: string[]) => void} choose
 */
function together(choices, chosen, choose) {
  const boxes = Object.entries(choices).map(([queue, authors]) => {
    const checked = chosen.includes(queue);
    const onchange = () =>
      choose(checked ? chosen.filter((each) => each !== queue) : [...chosen, queue]);
    const by = el("span", { className: "hint" }, ` by ${authors.join(", ")}`);
    return el("label", {}, el("input", { type: "checkbox", checked, onchange }), ` ${queue}`, by);
  });
  const title = el("h3", {}, "Together with these drafts, all or none");
  return boxes.length > 0 && el("section", { className: "together" }, title, ...boxes);
}
