// Phrases that the parts of the Scenarios tab share.

import { breakable, el } from "../dom.js";

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A setting's name can be wider than the side bar.
 * @param {string} text
 */
export function wrapped(text) {
  return el("span", {}, ...breakable(text, /(?<=_)/));
}

/** @param {Possible} possible */
export function possibleValues(possible) {
  const items = Object.entries(possible).map(([name, values]) =>
    el("li", {}, el("b", {}, name), `: ${values.map((each) => each ?? "(none)").join(", ")}`),
  );
  return el("ul", { className: "possible" }, ...items);
}
