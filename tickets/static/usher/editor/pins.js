// Pinning a scenario, a trial or a real pass as an example.

import { button, el, messageOf } from "./dom.js";
import { report } from "./notices.js";
import { post } from "./server.js";

export const EXAMPLES = "examples";
export const LONGEST_NAME = 200;
export const PIN = "Pin as an example";
const MAX_EXAMPLES = 100;
const CAUTION =
  "Its inputs and answers go into the handler's file. Secrets are hidden; anyone who can see " +
  "the handler can read the rest.";

/**
 * @param {import("./canvas.js").Canvas} canvas
 * @param {Scenario} scenario
 */
export function pinScenario(canvas, { name, story, steps, ending }) {
  const facts = story.filter((fact) => fact.supposition);
  const given = facts.map((fact) => fact.supposition);
  // A pin of release 0.1.0 has the same answers as sentences.
  const released = Object.fromEntries(facts.map((fact) => [fact.question, fact.answer]));
  const forms = [given, released].map(comparable);
  const twin = canvas.annex(EXAMPLES).find((each) => forms.includes(comparable(each?.given)));
  if (twin) return report("good", `This is pinned already, as “${twin.name}”.`);
  const short = name.length > LONGEST_NAME ? `…${[...name].slice(-150).join("")}` : name;
  add(canvas, { kind: "scenario", name: short, given, steps, ending });
}

/**
 * @param {import("./canvas.js").Canvas} canvas
 * @param {{ workspace: string, inputs: Inputs, script: Script }} trial
 */
export function trialPin(canvas, trial) {
  const ran = structuredClone(trial);
  return pinControls(async (name) => add(canvas, await post("pin/", { ...ran, name })));
}

/** For the page of a real pass. */
export function passPin() {
  return pinControls(async (name) => {
    await post("pin/", { name });
    report("good", `Pinned “${name}” in this handler's draft. Publish the draft to keep it.`);
  });
}

/**
 * @param {import("./canvas.js").Canvas} canvas
 * @param {Json} example
 */
function add(canvas, example) {
  const examples = canvas.annex(EXAMPLES);
  if (examples.length >= MAX_EXAMPLES) {
    return report("error", `A handler may have ${MAX_EXAMPLES} examples. Remove one first.`);
  }
  canvas.setAnnex(EXAMPLES, [...examples, example]);
  report("good", `Pinned “${example.name}”. The Examples tab lists it.`);
}

/**
 * A pinned scenario's answers as text that does not depend on the order of keys, which saving
 * changes.
 * @param {unknown} given A file may hold anything here.
 */
function comparable(given) {
  /** @param {unknown} value */
  const sorted = (value) => value && Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return JSON.stringify(Array.isArray(given) ? given.map(sorted) : sorted(given));
}

/**
 * A button that first asks for a name, and says what will be kept.
 * @param {(name: string) => Promise<void>} pin
 */
function pinControls(pin) {
  const name = el("input", { maxLength: LONGEST_NAME, ariaLabel: "Name of the example" });
  name.placeholder = "What it shows";
  const failure = el("p", { className: "line error", role: "alert", hidden: true });
  const confirm = button("Pin", submit, "primary");
  const row = el("div", { className: "naming" }, name, confirm);
  const asking = el("div", {}, el("p", { className: "line hint" }, CAUTION), row, failure);
  const start = button(PIN, () => {
    start.replaceWith(asking);
    name.focus();
  });
  name.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    // It would submit the form around it.
    event.preventDefault();
    confirm.click();
  };

  async function submit() {
    confirm.disabled = true;
    try {
      if (!name.value.trim()) throw new Error("Give it a name.");
      await pin(name.value.trim());
      asking.replaceWith(el("p", { className: "hint" }, "Pinned."));
    } catch (error) {
      Object.assign(failure, { hidden: false, textContent: messageOf(error) });
      confirm.disabled = false;
    }
  }

  return el("div", { className: "pin" }, start);
}
