// The counts of a trial's children, and ending them one by one.

import { button, el } from "../dom.js";
import { fieldRow } from "./controls.js";

/** @param {Field} field */
export const isOfChildren = (field) => field.name.startsWith("children.");

/**
 * @param {TrialForm} form
 * @param {Json} context
 */
export function childRows({ fields, childEnds }, context) {
  const own = fields.filter(isOfChildren);
  const counts = el("div");
  const draw = () => counts.replaceChildren(...own.map((each) => fieldRow(each, context)));
  const enders = childEnds.map((outcome) =>
    button(`End one as ${outcome}`, () => {
      const { children } = context;
      children.ended += 1;
      children.outcomes = {
        ...children.outcomes,
        [outcome]: (children.outcomes?.[outcome] ?? 0) + 1,
      };
      draw();
    }),
  );
  draw();
  return own.length ? [counts, el("div", { className: "buttons" }, ...enders)] : [];
}
