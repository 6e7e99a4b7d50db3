// Pinning a scenario, a trial or a real pass as an example.

import { button, el, messageOf } from "./dom.js";
import { report } from "./notices.js";
import { counted } from "./scenarios/words.js";
import { post } from "./server.js";

export const EXAMPLES = "examples";
export const LONGEST_NAME = 200;
export const PIN = "Pin as an example";
export const PIN_ALL = "Pin all";
export const MAX_EXAMPLES = 100;
const NOTHING_NEW = "Every scenario is pinned already.";
const RENEW = "That pin does not cover values: renew it in the Examples tab.";
const RENEW_SOME = "Some earlier pins do not cover values: renew them in the Examples tab.";
const CAUTION =
  "Its inputs and answers go into the handler's file. Secrets are hidden; anyone who can see " +
  "the handler can read the rest.";

/**
 * @param {import("./canvas.js").Canvas} canvas
 * @param {Scenario} scenario
 */
export function pinScenario(canvas, scenario) {
  const twin = twinOf(scenario, byAnswers(canvas.annex(EXAMPLES)));
  if (!twin) return add(canvas, exampleOf(scenario));
  const advice = twin.does ? "" : ` ${RENEW}`;
  report("good", `This is pinned already, as “${twin.name}”.${advice}`);
}

/**
 * Pins those that are not pinned yet, as far as they fit.
 * @param {import("./canvas.js").Canvas} canvas
 * @param {Scenario[]} scenarios
 */
export function pinAll(canvas, scenarios) {
  const before = canvas.annex(EXAMPLES);
  const pinned = byAnswers(before);
  const fresh = [];
  for (const scenario of byWorth(scenarios)) {
    if (twinOf(scenario, pinned)) continue;
    const example = exampleOf(scenario);
    pinned.set(comparable(example.given), example);
    fresh.push(example);
  }
  const added = fresh.slice(0, Math.max(MAX_EXAMPLES - before.length, 0));
  const left = fresh.length - added.length;
  const said = [fresh.length ? `Pinned ${counted(added.length, "scenario")}.` : NOTHING_NEW];
  if (left) said.push(`${left} more did not fit: a handler may have ${MAX_EXAMPLES} examples.`);
  if (before.some((each) => each?.kind === "scenario" && !each.does)) said.push(RENEW_SOME);
  const tone = left ? "warning" : "good";
  if (!added.length) return report(tone, said.join(" "));
  canvas.setAnnex(EXAMPLES, [...before, ...added]);
  const undo = () => {
    const gone = new Set(added.map((each) => JSON.stringify(each)));
    const kept = canvas.annex(EXAMPLES).filter((each) => !gone.has(JSON.stringify(each)));
    canvas.setAnnex(EXAMPLES, kept);
    report("good", "Those pins are removed.");
  };
  report(tone, said.join(" "), button("Take it back", undo));
}

/**
 * First enough scenarios to enter every block, then the others, and last those that go wrong.
 * @param {Scenario[]} scenarios
 */
function byWorth(scenarios) {
  /** @param {Scenario} scenario */
  const rank = ({ ending }) => Number(ending === "stale" || ending === "processing_error");
  const sorted = [...scenarios].sort((a, b) => rank(a) - rank(b));
  const blocks = new Set(sorted.flatMap((each) => Object.keys(each.path)));
  const firsts = [...blocks].flatMap((id) => sorted.find((each) => id in each.path) ?? []);
  return new Set([...firsts, ...sorted]);
}

/** @param {Scenario} scenario */
function exampleOf({ name, story, idle, steps, ending, does }) {
  const all = story.map((fact) => fact.supposition).filter(Boolean);
  const given = all.filter((_, n) => !idle.includes(n));
  const short = name.length > LONGEST_NAME ? `…${[...name].slice(-150).join("")}` : name;
  return { kind: "scenario", name: short, given, steps, ending, does };
}

/** @param {Json[]} examples A file may hold anything here. */
function byAnswers(examples) {
  return new Map(examples.map((each) => [comparable(each?.given), each]));
}

/**
 * @param {Scenario} scenario
 * @param {Map<string, Json>} pinned
 */
function twinOf(scenario, pinned) {
  // A pin of release 0.1.0 has the same answers as sentences.
  const facts = scenario.story.filter((fact) => fact.supposition);
  const released = Object.fromEntries(facts.map((fact) => [fact.question, fact.answer]));
  return pinned.get(comparable(exampleOf(scenario).given)) ?? pinned.get(comparable(released));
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
    report("error", `A handler may have ${MAX_EXAMPLES} examples. Remove one first.`);
    return;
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
