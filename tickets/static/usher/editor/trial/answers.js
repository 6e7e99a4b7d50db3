// What each action and outside call answers in a trial.

import { el } from "../dom.js";
import { choice, fieldRow, row } from "./controls.js";

/**
 * @param {TrialForm["actions"][number]} action
 * @param {Script} script
 */
export function actionRow({ name, refusals }, script) {
  /** @type {[string, Json][]} */
  const options = [
    ["succeeds", { result: "ok" }],
    ...coded("refused", "refused", refusals),
    ["is stale", { result: "stale" }],
    ["fails", { result: "error", code: "transport" }],
  ];
  return row(name, answerChoice(options, script.answers, name));
}

/**
 * @param {TrialForm["operations"][number]} operation
 * @param {Script} script
 */
export function callRows({ name, errors, fields, sample }, script) {
  const value = script.replies[name]?.value ?? structuredClone(sample);
  /** @type {[string, Json][]} */
  const options = [
    ["succeeds", { result: "ok" }],
    ...coded("answers", "error", errors),
    ["fails, and may be retried", { result: "failed", code: "timeout" }],
    ["fails for good", { result: "failed", code: "rejected", permanent: true }],
  ];
  // Each reply holds the result, so that it is still there when the author goes back to success.
  for (const [, reply] of options) reply.value = value;
  const select = answerChoice(options, script.replies, name);
  const rows = fields.map((field) => fieldRow(field, value, `${name}.${field.name}`));
  const result = el("div", { className: "nested" }, ...rows);
  const update = () => {
    result.hidden = select.selectedIndex > 0;
  };
  select.addEventListener("change", update);
  update();
  return [row(name, select), result];
}

/**
 * @param {string} verb
 * @param {string} result
 * @param {string[]} codes
 * @returns {[string, Json][]}
 */
function coded(verb, result, codes) {
  return codes.map((code) => [`${verb}: ${code}`, { result, code }]);
}

/**
 * @param {[string, Json][]} options
 * @param {Record<string, Json>} chosen
 * @param {string} name
 */
function answerChoice(options, chosen, name) {
  chosen[name] ??= options[0][1];
  return choice(
    options,
    ({ result, code }) => result === chosen[name].result && code === chosen[name].code,
    (answer) => {
      chosen[name] = answer;
    },
  );
}
