// The events that wait in a trial's inbox.

import { button, el } from "../dom.js";
import { fieldRow } from "./controls.js";

/**
 * @param {Shape[]} declared
 * @param {Inputs} inputs
 */
export function inboxRows(declared, inputs) {
  const { context } = inputs;
  const list = el("div");
  // No id is used twice: a new event with that of a removed one would count as taken already.
  let lastId = Math.max(0, ...(context.events ?? []).map((/** @type {Json} */ each) => each.id));

  function draw() {
    const rows = (context.events ?? []).flatMap(
      (/** @type {Json} */ event, /** @type {number} */ n) => {
        const remove = () => {
          context.events.splice(n, 1);
          draw();
        };
        const fields = declared.find((each) => each.name === event.name)?.fields ?? [];
        event.payload ??= {};
        const payload = fields.map((f) => fieldRow(f, event.payload, `${event.name}.${f.name}`));
        return [
          el(
            "div",
            { className: "row" },
            el("b", {}, event.name),
            button("Remove", remove, "quiet"),
          ),
          el("div", { className: "nested" }, ...payload),
        ];
      },
    );
    list.replaceChildren(...rows);
  }

  /** @param {Shape} shape */
  function add({ name, sample }) {
    context.events ??= [];
    context.events.push({ id: ++lastId, name, payload: structuredClone(sample), at: inputs.now });
    draw();
  }

  draw();
  const adders = declared.map((shape) => button(`Add ${shape.name}`, () => add(shape)));
  return declared.length ? [list, el("div", { className: "buttons" }, ...adders)] : [];
}
