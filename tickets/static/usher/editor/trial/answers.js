// What each action and outside call answers in a trial: the first time in a pass, and later ones.

import { button, el } from "../dom.js";
import { choice, fieldRow, row } from "./controls.js";

/**
 * @param {TrialForm["actions"][number]} action
 * @param {Script} script
 */
export function actionRows({ name, offers, moves }, script) {
  script.answers[name] ??= [{ ...offers[0].answer }];
  /** @param {Json} answer */
  const goesOn = ({ result }) => result === "refused" || (result === "ok" && !moves);
  return inTurn(name, script.answers[name], goesOn, (label, answer) => [
    row(label, offerChoice(offers, answer)),
  ]);
}

/**
 * @param {TrialForm["operations"][number]} operation
 * @param {Script} script
 */
export function callRows({ name, offers, fields, sample }, script) {
  script.replies[name] ??= [{ ...offers[0].answer, value: structuredClone(sample) }];
  return inTurn(
    name,
    script.replies[name],
    () => true,
    (label, reply) => {
      const select = offerChoice(offers, reply);
      const details = el("div", { className: "nested" });
      const drawDetails = () => {
        const code = { name: "code", type: /** @type {const} */ ("text"), help: FAILURE_CODE };
        const rows = {
          ok: fields.map((field) => fieldRow(field, reply.value, `${label}.${field.name}`)),
          failed: [fieldRow(code, reply, `${label} fails with`)],
        };
        details.replaceChildren(...(rows[/** @type {"ok" | "failed"} */ (reply.result)] ?? []));
      };
      select.addEventListener("change", drawDetails);
      drawDetails();
      return [row(label, select), details];
    },
  );
}

/**
 * The rows for each of a list of answers, and buttons that lengthen and shorten it.
 * @param {string} name
 * @param {Json[]} answers
 * @param {(answer: Json) => boolean} goesOn Whether a pass can ask again after this answer.
 * @param {(label: string, answer: Json) => HTMLElement[]} rowsOf
 */
function inTurn(name, answers, goesOn, rowsOf) {
  const element = el("div", { className: "answers" });
  const add = button("+ then", () => {
    answers.push(structuredClone(answers[answers.length - 1]));
    draw();
  });
  add.title = "Answer otherwise the next time in the same pass. The last answer repeats.";
  add.ariaLabel = `Another answer for ${name}`;
  const remove = button("Remove", () => {
    answers.pop();
    draw();
  });
  remove.ariaLabel = `Remove the last answer for ${name}`;
  const buttons = el("div", { className: "buttons end" }, remove, add);

  function draw() {
    const rows = answers.flatMap((each, n) => rowsOf(n ? `${name} (time ${n + 1})` : name, each));
    remove.hidden = answers.length < 2;
    element.replaceChildren(...rows, buttons);
    offerMore();
  }

  function offerMore() {
    add.hidden = !goesOn(answers[answers.length - 1]);
  }

  element.onchange = offerMore;
  draw();
  return element;
}

/**
 * @param {Offer[]} offers
 * @param {Json} chosen A call's result stays in it, for when the author goes back to success.
 */
function offerChoice(offers, chosen) {
  return choice(
    offers.map(({ label, answer }) => [label, answer]),
    ({ result, code, permanent }) =>
      result === chosen.result &&
      (result === "failed" ? permanent === chosen.permanent : code === chosen.code),
    ({ result, code, permanent }) => Object.assign(chosen, { result, code, permanent }),
  );
}

const FAILURE_CODE = "The code that the blocks read as the last call's, such as http_500.";
