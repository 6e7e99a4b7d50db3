// Try it: passes of the blocks on the canvas, with chosen inputs and answers.

import { namesIn } from "../blocks.js";
import { button, el, messageOf } from "../dom.js";
import { lightPath } from "../paths.js";
import { trialPin } from "../pins.js";
import { post } from "../server.js";
import { toldCard } from "../told.js";
import { Trial } from "../trial/form.js";
import { clockOf, firstOf, passRow } from "../trial/passes.js";
import { ticketPicker } from "../trial/tickets.js";

/** @typedef {import("../trial/passes.js").TriedPass} TriedPass */

const OUTDATED = "The blocks have changed since this pass ran.";

/**
 * @param {import("../canvas.js").Canvas} canvas
 * @param {EditData} page
 * @returns {Panel}
 */
export function tryPanel(canvas, page) {
  const trial = new Trial(page.form);
  const list = el("ol", { className: "passes", ariaLabel: "Passes" });
  const result = el("div", { role: "status", ariaLabel: "Result" });
  const origin = el("p", { className: "hint", role: "note", ariaLabel: "Where a run starts" });
  const next = button("Run the next pass", () => run(latest));
  /** @type {TriedPass[]} */
  let passes = [];
  /** @type {TriedPass | null} The pass whose inputs the form holds. */
  let latest = null;
  /** @type {TriedPass | null} */
  let opened = null;
  /** Rises when the list is emptied, so that a late answer can tell that it is late. */
  let turn = 0;
  let isRunning = false;
  let blocks = "";

  /** @param {TriedPass | null} after */
  async function run(after) {
    // A browser cannot point at a wrong value in a closed group.
    const wrong = form.querySelector(":invalid")?.closest("details");
    if (wrong) wrong.open = true;
    if (isRunning || !form.reportValidity()) return;
    const own = turn;
    const ranOn = blocks;
    const inputs =
      !after && latest?.after ? trial.rewound(firstOf(latest).ran.inputs) : trial.inputs;
    const ran = structuredClone({ workspace: canvas.drawn(), inputs, script: trial.script });
    const carried = after?.told.carried && trial.unedited(after.told.carried, after.ran.inputs);
    // What is typed meanwhile would be lost when the form takes the pass's inputs.
    isRunning = trial.element.inert = true;
    open(null, el("p", { className: "hint" }, "Running…"));
    try {
      /** @type {Trialled} */
      const told = await post("try/", { ...ran, after: carried });
      if (own !== turn) return;
      ran.inputs = told.inputs;
      latest = { number: passes.length + 1, after, blocks: ranOn, ran, told };
      passes.push(latest);
      trial.hold(told.inputs);
      open(latest);
      list.scrollTop = list.scrollHeight;
    } catch (error) {
      if (own === turn) open(null, el("p", { className: "line error" }, messageOf(error)));
    } finally {
      isRunning = trial.element.inert = false;
    }
    element.scrollTop = 0;
  }

  /**
   * @param {TriedPass | null} pass
   * @param {HTMLElement} [instead] What to show with no pass.
   */
  function open(pass, instead = el("p", { className: "hint" }, "A trial changes nothing real.")) {
    opened = pass;
    const hadFocus = list.contains(document.activeElement);
    const rows = passes.map((each) =>
      passRow(each, {
        isOpen: each === pass,
        isOutdated: each.blocks !== blocks,
        open: () => open(each),
      }),
    );
    list.replaceChildren(...rows);
    if (hadFocus && pass) rows[pass.number - 1].querySelector("button")?.focus();
    result.replaceChildren(...(pass ? card(pass) : [instead]));
    next.hidden = !latest?.told.carried;
    origin.textContent = originInWords(latest);
    light();
  }

  /** @param {TriedPass} pass */
  function card(pass) {
    const isCurrent = pass.blocks === blocks;
    const goBack = () => {
      latest = pass;
      trial.hold(pass.ran.inputs);
      open(pass);
    };
    return [
      toldCard({ ...pass.told, caution: isCurrent ? "" : OUTDATED }),
      pass !== latest && pass.told.carried ? button("Go back to this pass", goBack) : "",
      // A pin of other blocks' pass would expect what they did.
      page.mayDraft && isCurrent ? trialPin(canvas, pass.ran) : "",
    ];
  }

  function light() {
    if (!element.hidden) lightPath(canvas.workspace, opened?.told ?? null);
  }

  const picker = ticketPicker((inputs) => {
    trial.start(inputs);
    turn++;
    passes = [];
    latest = null;
    open(null);
  }, page.maySeeTickets);
  const submit = el("button", { className: "primary" }, "Run");
  const bar = el("div", { className: "buttons" }, submit, next, picker.again);
  const parts = [
    el("div", { className: "running" }, bar, origin),
    list,
    result,
    picker.element,
    trial.element,
  ];
  const form = el("form", { noValidate: true }, ...parts);
  const element = el("div", { className: "trial" }, form);
  form.onsubmit = (event) => {
    event.preventDefault();
    run(null);
  };

  function follow() {
    // Pinning a trial or moving a stack changes the file and no block, so the passes stand.
    const before = blocks;
    const state = Blockly.serialization.workspaces.save(canvas.workspace);
    blocks = JSON.stringify(state, (key, value) =>
      key === "x" || key === "y" ? undefined : value,
    );
    if (blocks === before) return;
    trial.askAbout(new Set(canvas.workspace.getAllBlocks(false).flatMap(namesIn)));
    if (!isRunning) open(null);
  }

  function shown() {
    // Another tab may have lit a path of its own.
    light();
    picker.refresh();
  }

  canvas.onChange(follow);
  follow();
  return { title: "Try it", element, shown };
}

/** @param {TriedPass | null} latest */
function originInWords(latest) {
  const next = latest?.told.carried ? ` The next pass goes on from pass ${latest.number}.` : "";
  if (!latest?.after) return `Run makes a first pass, from the ticket and the clock below.${next}`;
  const { number, ran } = firstOf(latest);
  const clock = clockOf(ran.inputs.now);
  return `Run goes back to ${clock}, and to the memory, inbox and children of pass ${number}. What you change below wins.${next}`;
}
