// A trial's inputs and answers, and the form that edits them.

import { button, el } from "../dom.js";
import { actionRow, callRows } from "./answers.js";
import { fieldRow, group } from "./controls.js";
import { inboxRows } from "./inbox.js";

const LEAPS = { minute: 60, hour: 3600, day: 86400 };

export class Trial {
  element = el("div");
  /** @type {Script} */
  script = { answers: {}, replies: {} };
  #form;
  /** @type {Pick<TrialForm, "actions" | "operations">} */
  #asked = { actions: [], operations: [] };

  /** @param {TrialForm} form */
  constructor(form) {
    this.#form = form;
    this.inputs = structuredClone(form.inputs);
    this.draw();
  }

  /** @param {Set<string>} names Those in the blocks. Nothing else needs an answer. */
  askAbout(names) {
    const { actions, operations } = this.#form;
    const asked = {
      actions: actions.filter(({ name, outcome }) => names.has(name) || names.has(outcome)),
      operations: operations.filter(({ name }) => names.has(name)),
    };
    if (JSON.stringify(asked) === JSON.stringify(this.#asked)) return;
    this.#asked = asked;
    this.draw();
  }

  /** @param {Partial<Inputs>} inputs Of another ticket. The answers and settings stay. */
  start({ context, now } = this.#form.inputs) {
    Object.assign(this.inputs, structuredClone({ context, now }));
    this.draw();
  }

  /**
   * Does to the inputs what the backend would do between a pass and the next.
   * @param {Carried} carried
   */
  carry({ kept, taken, spawned, awaiting, due_at }) {
    const { context, now } = this.inputs;
    Object.assign(context, kept);
    /** @type {Json[]} */
    const inbox = (context.events ?? []).filter((/** @type {Json} */ e) => !taken.includes(e.id));
    context.events = inbox;
    const { children } = context;
    if (spawned) children.spawned += spawned;
    const woken =
      inbox.some(({ name }) => name === "cancel" || awaiting.includes(name)) ||
      (awaiting.includes("(children)") && children.ended >= children.spawned);
    if (due_at && !woken && new Date(due_at) >= new Date(now)) this.inputs.now = due_at;
    this.draw();
  }

  /** Call it after changing `inputs` or `script` from outside. */
  draw() {
    const { inputs, script } = this;
    const { actions, operations } = this.#asked;
    const { events, fields } = this.#form;
    const wasOpen = [...this.element.querySelectorAll("details")].map((each) => each.open);
    const settings = Object.keys(inputs.settings).map((name) =>
      fieldRow({ name, type: "number" }, inputs.settings),
    );
    const memory = [
      fieldRow({ name: "memory", type: "json", optional: true, help: MEMORY }, inputs.context),
      fieldRow(
        { name: "stay_memory", type: "json", optional: true, help: NOTES },
        inputs.context,
        "notes",
      ),
    ];
    const groups = [
      group("Actions", true, ...actions.map((each) => actionRow(each, script))),
      group("Outside calls", true, ...operations.flatMap((each) => callRows(each, script))),
      group("Inbox", true, ...inboxRows(events, inputs)),
      group("Context", false, ...fields.map((each) => fieldRow(each, inputs.context))),
      group("Memory", false, ...memory),
      group("Settings", false, ...settings),
    ];
    for (const [n, open] of wasOpen.entries()) groups[n].open = open;
    this.element.replaceChildren(this.#clock(), ...groups);
  }

  #clock() {
    const field = () => fieldRow({ name: "now", type: "datetime" }, this.inputs, "Clock (UTC)");
    const shown = el("div", {}, field());
    const leaps = Object.entries(LEAPS).map(([unit, seconds]) =>
      button(`+1 ${unit}`, () => {
        this.inputs.now = new Date(Date.parse(this.inputs.now) + 1000 * seconds).toISOString();
        shown.replaceChildren(field());
      }),
    );
    return el("div", {}, shown, el("div", { className: "buttons end" }, ...leaps));
  }
}

const MEMORY = 'What "remember" has kept, such as {"count": 2}.';
const NOTES =
  "What this stay's waits, calls and onces have noted. Empty it to begin the stay again.";
