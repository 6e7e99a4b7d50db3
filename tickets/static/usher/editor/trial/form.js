// A trial's inputs and answers, and the form that edits them.

import { button, el } from "../dom.js";
import { actionRows, callRows } from "./answers.js";
import { childRows, isOfChildren } from "./children.js";
import { fieldRow, group } from "./controls.js";
import { inboxRows } from "./inbox.js";

const LEAPS = { minute: 60, hour: 3600, day: 86400 };
const PEOPLE = "ticket.people.";
const CARRIED = ["memory", "stay_memory", "events", "children"];

export class Trial {
  element = el("div");
  /** @type {Script} */
  script = { answers: {}, replies: {} };
  #form;
  /** @type {Inputs | null} What the form showed after the latest pass, before any typing. */
  #held = null;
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

  /** @param {Inputs} inputs Those of a pass. */
  hold(inputs) {
    this.inputs = structuredClone(inputs);
    this.draw();
    this.#held = structuredClone(this.inputs);
  }

  /**
   * The form's inputs, with all that passes change as it was at the start. What the author has
   * changed since the latest pass stays.
   * @param {Inputs} start
   */
  rewound(start) {
    const context = { ...this.inputs.context };
    const held = this.#held ?? this.inputs;
    for (const name of CARRIED) {
      const isTyped = JSON.stringify(context[name]) !== JSON.stringify(held.context[name]);
      if (!isTyped) context[name] = start.context[name];
    }
    const people = start.context.ticket?.people;
    if (people) context.ticket = { ...context.ticket, people };
    const now = this.inputs.now === held.now ? start.now : this.inputs.now;
    return { ...this.inputs, context, now };
  }

  /**
   * What a pass left, without the memory or notes that the author has typed over since.
   * @param {Carried} carried
   * @param {Inputs} before The inputs of that pass.
   */
  unedited(carried, before) {
    const kept = Object.entries(carried.kept).filter(
      ([name]) =>
        JSON.stringify(before.context[name]) === JSON.stringify(this.inputs.context[name]),
    );
    return { ...carried, kept: Object.fromEntries(kept) };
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
    const own = fields.filter((each) => !isOfChildren(each) && !each.name.startsWith(PEOPLE));
    const people = fields
      .filter((each) => each.name.startsWith(PEOPLE))
      .map((each) => fieldRow(each, inputs.context, each.name.slice(PEOPLE.length)));
    const groups = [
      group("Actions", true, ...actions.map((each) => actionRows(each, script))),
      group("Outside calls", true, ...operations.map((each) => callRows(each, script))),
      group("Inbox", true, ...inboxRows(events, inputs)),
      group("Children", true, ...childRows(this.#form, inputs.context)),
      group("People", false, ...people),
      group("Context", false, ...own.map((each) => fieldRow(each, inputs.context))),
      group("Memory", false, ...memory),
      group("Settings", false, ...settings),
      group("Chance", false, seedRow(inputs)),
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

/** @param {Inputs} inputs */
function seedRow(inputs) {
  const help = "The same seed gives the same random numbers.";
  const seed = fieldRow({ name: "seed", type: "number", help }, inputs);
  seed.querySelector("input")?.setAttribute("step", "1");
  return seed;
}

const MEMORY = 'What "remember" has kept, such as {"count": 2}.';
const NOTES =
  "What this stay's waits, calls and onces have noted. Empty it to begin the stay again.";
