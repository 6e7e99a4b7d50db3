// A pass in words.

import { el } from "./dom.js";

/** @param {Told} told */
export function toldCard({ ending = "", summary, lines, kept = [], effects = [], caution }) {
  /** @param {string} text */
  const item = (text) => el("li", {}, text);
  return el(
    "section",
    { className: `told ${ending}` },
    el("span", { className: "badge" }, ending.replace("_", " ")),
    el("h3", {}, summary),
    caution && el("p", { className: "line warning" }, caution),
    el(
      "ol",
      {},
      ...lines.map((text, n) => el("li", { className: kept.includes(n) ? "kept" : "" }, text)),
    ),
    effects.length > 0 && el("h4", {}, "A real pass would also"),
    el("ul", {}, ...effects.map(item)),
  );
}
