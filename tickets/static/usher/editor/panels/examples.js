// The examples pinned in the draft, and whether the blocks on the canvas still hold them.

import { button, el, messageOf } from "../dom.js";
import { report } from "../notices.js";
import { lightPath } from "../paths.js";
import { EXAMPLES, LONGEST_NAME } from "../pins.js";
import { post } from "../server.js";

const PAUSE_MS = 400;
const NONE =
  "An example says what this handler must keep doing, and a broken one stops a publish. Pin " +
  "one from the Scenarios tab, from a trial, or from the page of a real pass.";

/** @typedef {Path & { expected: string, difference: string, accepted: Json | null }} Result */

/**
 * @param {import("../canvas.js").Canvas} canvas
 * @param {EditData} page
 * @returns {Panel}
 */
export function examplesPanel(canvas, page) {
  const state = el("div", { role: "status", ariaLabel: "Examples' state" });
  const list = el("ul");
  const element = el("div", { className: "examples" }, state, list);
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
    list.replaceChildren(...canvas.annex(EXAMPLES).map(row));
    /** @type {HTMLElement | undefined} */ (list.querySelectorAll(".name")[focused])?.focus();
    if (!element.hidden) lightPath(canvas.workspace, results[chosen] ?? null);
  }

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
        if (typed && typed !== title) change(n, [{ ...example, name: typed }], "Renamed it.");
      };
      name.replaceWith(input);
      input.select();
    }

    const accepted = result?.accepted;
    const accept = () => change(n, [{ ...example, ...accepted }], `“${title}” has the new result.`);
    const tools = el(
      "div",
      { className: "buttons end" },
      accepted && button("Accept the new result", accept),
      button("Rename", rename, "quiet"),
      button("Remove", () => change(n, [], `Removed “${title}”.`), "quiet"),
    );
    return el(
      "li",
      {},
      el("span", { className: `badge ${result ? tone : ""}` }, result ? word : "…"),
      name,
      result && el("p", { className: "hint" }, result.expected),
      result?.difference && el("p", { className: "line error" }, result.difference),
      page.mayDraft && tools,
    );
  }

  /**
   * Blockly's undo knows nothing of examples, so the notice offers its own.
   * @param {number} n
   * @param {Json[]} instead
   * @param {string} message
   */
  function change(n, instead, message) {
    const before = canvas.annex(EXAMPLES);
    const after = [...before.slice(0, n), ...instead, ...before.slice(n + 1)];
    chosen = instead.length ? chosen : -1;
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
