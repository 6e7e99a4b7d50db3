// Try it: one pass of the blocks on the canvas, with chosen inputs and answers.

import { namesIn } from "../blocks.js";
import { button, el, messageOf } from "../dom.js";
import { lightPath } from "../paths.js";
import { trialPin } from "../pins.js";
import { post } from "../server.js";
import { toldCard } from "../told.js";
import { Trial } from "../trial/form.js";
import { ticketPicker } from "../trial/tickets.js";

/**
 * @param {import("../canvas.js").Canvas} canvas
 * @param {EditData} page
 * @returns {Panel & { trial: Trial, run: () => Promise<void> }}
 */
export function tryPanel(canvas, page) {
  const trial = new Trial(page.form);
  const result = el("div", { role: "status", ariaLabel: "Result" });
  const next = button("Run the next pass", () => run(carried));
  /** @type {Carried | null | undefined} */
  let carried;
  /** @type {Told | null} */
  let lit = null;
  /** Rises with each run and each change, so that a late answer can tell that it is late. */
  let turn = 0;
  let blocks = "";

  /** @param {HTMLElement} shown */
  function reset(shown = el("p", { className: "hint" }, "A trial changes nothing real.")) {
    next.hidden = true;
    result.replaceChildren(shown);
    lit = null;
    lightPath(canvas.workspace, lit);
    return ++turn;
  }

  /** @param {Carried | null} [from] */
  async function run(from) {
    // A browser cannot point at a wrong value in a closed group.
    const wrong = form.querySelector(":invalid")?.closest("details");
    if (wrong) wrong.open = true;
    if (!form.reportValidity()) return;
    if (from) trial.carry(from);
    const own = reset(el("p", { className: "hint" }, "Running…"));
    try {
      const ran = { workspace: canvas.drawn(), inputs: trial.inputs, script: trial.script };
      /** @type {Told} */
      const told = await post("try/", ran);
      if (own !== turn) return;
      carried = told.carried;
      next.hidden = !carried;
      result.replaceChildren(toldCard(told));
      if (page.mayDraft) result.append(trialPin(canvas, ran));
      lit = told;
      lightPath(canvas.workspace, lit);
    } catch (error) {
      if (own === turn) reset(el("p", { className: "line error" }, messageOf(error)));
    }
    result.scrollIntoView({ block: "nearest" });
  }

  const picker = ticketPicker((inputs) => {
    trial.start(inputs);
    reset();
  }, page.maySeeTickets);
  const submit = el("button", { className: "primary" }, "Run");
  const bar = el("div", { className: "buttons sticky" }, submit, next, picker.again);
  const form = el("form", { noValidate: true }, bar, result, picker.element, trial.element);
  form.onsubmit = (event) => {
    event.preventDefault();
    run();
  };

  function follow() {
    // Pinning a trial changes the file and no block, so its result stands.
    const before = blocks;
    blocks = JSON.stringify(Blockly.serialization.workspaces.save(canvas.workspace));
    if (blocks === before) return;
    trial.askAbout(new Set(canvas.workspace.getAllBlocks(false).flatMap(namesIn)));
    reset();
  }

  function shown() {
    // Another tab may have lit a path of its own.
    lightPath(canvas.workspace, lit);
    picker.refresh();
  }

  canvas.onChange(follow);
  follow();
  return { title: "Try it", element: el("div", {}, form), shown, trial, run };
}
