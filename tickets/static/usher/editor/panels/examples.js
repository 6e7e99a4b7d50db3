// The examples pinned in the draft, and whether the blocks on the canvas still hold them.

import { button, el, messageOf } from "../dom.js";
import { report } from "../notices.js";
import { lightPath } from "../paths.js";
import { EXAMPLES, LONGEST_NAME, MAX_EXAMPLES } from "../pins.js";
import { post } from "../server.js";

const PAUSE_MS = 400;
const NONE =
  "An example says what this handler must keep doing, and a broken one stops a publish. Pin " +
  "one from the Scenarios tab, from a trial, or from the page of a real pass.";
const NO_VALUES =
  "This pin does not cover values: it holds whatever becomes of durations, arguments, messages " +
  "and what is remembered.";

/**
 * @typedef {Path & {
 *   expected: string,
 *   difference: string,
 *   accepted: Json | null,
 *   lacks_values: boolean,
 *   renewed: Json[],
 * }} Result
 * @typedef {(example: Json, n: number) => Json[]} Edit What takes the place of an example.
 */

/**
 * @param {import("../canvas.js").Canvas} canvas
 * @param {EditData} page
 * @returns {Panel}
 */
export function examplesPanel(canvas, page) {
  const state = el("div", { role: "status", ariaLabel: "Examples' state" });
  const list = el("ul");
  const together = el("div", { className: "buttons" });
  const element = el("div", { className: "examples" }, state, together, list);
  /** @type {Result[]} Empty unless they are of what is on the canvas. */
  let results = [];
  let told = "";
  let chosen = -1;
  let busy = false;
  let timer = 0;

  /** Each check takes a process of the server's, so one runs at a time, and only while seen. */
  async function follow() {
    const workspace = canvas.drawn();
    if (busy || element.hidden || workspace === told) return;
    busy = true;
    try {
      /** @type {Result[]} */
      const found = await post("examples/", { workspace });
      if (workspace === canvas.drawn()) {
        [results, told] = [found, workspace];
        const broken = found.filter((each) => each.difference).length;
        if (broken) say("error", `Broken: ${broken} of ${found.length}. That stops a publish.`);
        else if (found.length > 1) say("good", `All ${found.length} examples hold.`);
        else say(found.length ? "good" : "hint", found.length ? "The example holds." : NONE);
        draw();
      }
    } catch (error) {
      say("warning", `The examples were not checked. ${messageOf(error)}`);
    }
    busy = false;
    if (workspace !== canvas.drawn()) follow();
  }

  /**
   * @param {string} tone
   * @param {string} text
   */
  function say(tone, text) {
    state.replaceChildren(el("p", { className: `line ${tone}` }, text));
  }

  function draw() {
    // A name that is being typed would be lost.
    if (list.querySelector("input:focus")) return;
    const focused = [...list.querySelectorAll(".name")].findIndex((b) => b.matches(":focus"));
    // Among a hundred examples, the broken ones must be found at once.
    const rows = canvas.annex(EXAMPLES).map(row);
    const broken = rows.filter((_, n) => results[n]?.difference);
    list.replaceChildren(...new Set([...broken, ...rows]));
    together.replaceChildren(...(page.mayDraft ? forAll() : []));
    /** @type {HTMLElement | undefined} */ (list.querySelectorAll(".name")[focused])?.focus();
    if (!element.hidden) lightPath(canvas.workspace, results[chosen] ?? null);
  }

  /** The buttons that do for several examples what each one's own button does. */
  function forAll() {
    const accepted = results.filter((each) => each.accepted).length;
    const renewed = results.filter((each) => each.renewed.length).length;
    const accept = () => change(withAccepted, `${accepted} examples have their new results.`);
    const renew = () => change(withRenewed, `${renewed} examples cover values.`);
    return [
      ...(accepted > 1 ? [button(`Accept all ${accepted} new results`, accept)] : []),
      ...(renewed > 1 ? [button(`Renew all ${renewed}`, renew)] : []),
    ];
  }

  /** @type {Edit} */
  const withAccepted = (example, n) => [{ ...example, ...results[n]?.accepted }];

  /** @type {Edit} */
  const withRenewed = (example, n) =>
    results[n]?.renewed.length ? results[n].renewed.map((r) => ({ ...example, ...r })) : [example];

  /**
   * @param {Json | null} example A file may hold anything here.
   * @param {number} n
   */
  function row(example, n) {
    const result = results.at(n);
    const title = String(example?.name ?? "No name");
    const [tone, word] = result?.difference ? ["error", "broken"] : ["good", "holds"];
    const name = button(title, choose, "name");
    name.ariaPressed = String(n === chosen);

    /** @type {(edit: Edit, message: string) => void} */
    const changeIt = (edit, message) =>
      change((each, at) => (at === n ? edit(each, at) : [each]), message);

    function choose() {
      chosen = chosen === n ? -1 : n;
      draw();
    }

    function rename() {
      const input = el("input", { value: title, maxLength: LONGEST_NAME, ariaLabel: "New name" });
      input.onkeydown = ({ key }) => {
        if (key === "Escape") input.value = title;
        if (key === "Escape" || key === "Enter") input.blur();
      };
      input.onblur = () => {
        input.onblur = null;
        input.replaceWith(name);
        const typed = input.value.trim();
        if (typed && typed !== title) changeIt((e) => [{ ...e, name: typed }], "Renamed it.");
      };
      name.replaceWith(input);
      input.select();
    }

    const accept = () => changeIt(withAccepted, `“${title}” has the new result.`);
    const renew = () => changeIt(withRenewed, `“${title}” covers values.`);
    const tools = el(
      "div",
      { className: "buttons end" },
      result?.accepted && button("Accept the new result", accept),
      Boolean(result?.renewed.length) && button("Renew", renew),
      button("Rename", rename, "quiet"),
      button("Remove", () => changeIt(() => [], `Removed “${title}”.`), "quiet"),
    );
    return el(
      "li",
      {},
      el("span", { className: `badge ${result ? tone : ""}` }, result ? word : "…"),
      name,
      result && el("p", { className: "hint" }, result.expected),
      result?.difference && el("p", { className: "line error" }, result.difference),
      result?.lacks_values && el("p", { className: "line warning" }, NO_VALUES),
      page.mayDraft && tools,
    );
  }

  /**
   * Blockly's undo knows nothing of examples, so the notice offers its own.
   * @param {Edit} edit
   * @param {string} message
   */
  function change(edit, message) {
    const before = canvas.annex(EXAMPLES);
    const after = before.flatMap(edit);
    if (after.length > Math.max(MAX_EXAMPLES, before.length)) {
      return report("error", `That would make more than ${MAX_EXAMPLES} examples. Remove some.`);
    }
    chosen = after.length === before.length ? chosen : -1;
    canvas.setAnnex(EXAMPLES, after);
    const undo = () => {
      canvas.setAnnex(EXAMPLES, before);
      report("good", "The examples are as they were.");
    };
    report("good", message, button("Take it back", undo));
  }

  function refresh() {
    if (canvas.drawn() !== told) {
      [results, told] = [[], ""];
      say("hint", "Checking…");
    }
    draw();
  }

  canvas.onChange(() => {
    if (element.hidden) return;
    refresh();
    clearTimeout(timer);
    timer = setTimeout(follow, PAUSE_MS);
  });

  function shown() {
    refresh();
    follow();
  }

  return { title: "Examples", element, shown };
}
