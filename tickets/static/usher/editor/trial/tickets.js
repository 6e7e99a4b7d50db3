// Filling a trial from a real ticket.

import { button, el, messageOf } from "../dom.js";
import { get } from "../server.js";
import { row } from "./controls.js";

/**
 * @param {(inputs?: Partial<Inputs>) => void} start Given nothing, for the sample.
 * @param {boolean} maySeeTickets
 */
export function ticketPicker(start, maySeeTickets) {
  const sample = el("option", { value: "" }, "A sample");
  const other = el("option", { value: "other" }, "Another ticket…");
  const recent = el("optgroup", { label: "In this status now" });
  const select = el("select", {}, sample, maySeeTickets && recent, maySeeTickets && other);
  const id = el("input", { inputMode: "numeric", placeholder: "Its id, then Enter" });
  const byHand = Object.assign(row("Ticket's id", id), { hidden: true });
  const note = el("p", { className: "hint", ariaLive: "polite" });

  async function fill() {
    byHand.hidden = !other.selected;
    note.textContent = "";
    const ticket = other.selected ? id.value.trim() : select.value;
    if (sample.selected) return start();
    if (!/^\d+$/.test(ticket)) return id.focus();
    try {
      const real = await get(`tickets/${ticket}/`);
      start(real);
      note.textContent = real.note;
    } catch (error) {
      note.textContent = messageOf(error);
    }
  }

  async function refresh() {
    if (!maySeeTickets || !sample.selected) return;
    /** @type {{ id: number, label: string }[]} */
    const tickets = await get("tickets/").catch(() => []);
    const options = tickets.map(({ id, label }) =>
      el("option", { value: String(id) }, `Ticket ${id}${label && ` (${label})`}`),
    );
    if (sample.selected) recent.replaceChildren(...options);
  }

  select.onchange = fill;
  id.onchange = fill;
  id.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    fill();
  };
  const element = el("div", {}, row("Ticket", select), byHand, note);
  return { element, refresh, again: button("Start over", fill, "quiet") };
}
