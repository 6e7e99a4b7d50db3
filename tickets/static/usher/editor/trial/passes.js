// The numbered list of a trial's passes.

import { button, el } from "../dom.js";

/**
 * @typedef {object} TriedPass
 * @property {number} number
 * @property {TriedPass | null} after The pass that it went on from.
 * @property {string} blocks What was on the canvas.
 * @property {{ workspace: string, inputs: Inputs, script: Script }} ran
 * @property {Trialled} told
 */

/** @param {string} time */
export function clockOf(time) {
  return `${new Date(time).toJSON().slice(0, 19).replace("T", " ")} UTC`;
}

/**
 * @param {TriedPass} pass
 * @returns {TriedPass} The one that began its run.
 */
export function firstOf(pass) {
  return pass.after ? firstOf(pass.after) : pass;
}

/**
 * @param {TriedPass} pass
 * @param {{ isOpen: boolean, isOutdated: boolean, open: () => void }} state
 */
export function passRow({ number, after, ran, told }, { isOpen, isOutdated, open }) {
  const origin = after ? `after pass ${after.number}` : "from the start";
  const row = button("", open, `pass ${told.ending}`);
  row.ariaPressed = String(isOpen);
  row.append(
    el("b", {}, `Pass ${number}`),
    el("span", { className: "hint" }, ` ${origin}, at ${clockOf(ran.inputs.now)} `),
    isOutdated ? el("span", { className: "badge warning" }, "other blocks") : "",
    el("div", {}, told.gist),
  );
  return el("li", {}, row);
}
