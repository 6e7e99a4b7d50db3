// The scenarios, in the outline that the server gives them. The chosen one unfolds its story.

import { button, el } from "../dom.js";
import { possibleValues, wrapped } from "./words.js";

const FIRST_ROWS = 6;
const MORE_ROWS = 50;

export class ScenarioList {
  element = el("div", { role: "group", ariaLabel: "By ending" });
  /** @type {{ label: string, act: (scenario: Scenario) => unknown }[]} */
  #actions = [];
  /** @type {{ scenario: Scenario, name: HTMLElement, story: HTMLElement } | null} */
  #chosen = null;
  /** @type {Map<string, HTMLDetailsElement>} By title. A fold stays open through edits. */
  #folds = new Map();
  #light;

  /** @param {(scenario: Scenario | null) => void} light */
  constructor(light) {
    this.#light = light;
  }

  /**
   * @param {string} label
   * @param {(scenario: Scenario) => unknown} act
   */
  addAction(label, act) {
    this.#actions.push({ label, act });
  }

  /** Lights the chosen scenario's path again, or none. */
  light() {
    this.#light(this.#chosen?.scenario ?? null);
  }

  /** @param {Exploration} exploration The chosen scenario stays chosen if it is still there. */
  show({ scenarios, outline }) {
    const before = this.#chosen?.scenario.name;
    this.#chosen = null;
    const chapters = outline.flatMap(({ title, groups }) => {
      const members = groups.map((group) => group.scenarios.map((n) => scenarios[n]));
      const sections = members.map((group) => this.#group(group, before));
      if (!title) return sections;
      const fold = this.#folds.get(title) ?? el("details");
      this.#folds.set(title, fold);
      fold.replaceChildren(el("summary", {}, `${title} (${members.flat().length})`), ...sections);
      return [fold];
    });
    this.element.replaceChildren(...chapters);
    this.light();
  }

  /**
   * A scenario's row, for this list or for another place.
   * @param {Scenario} scenario
   * @param {string} text
   */
  row(scenario, text, isChosen = false) {
    const name = button("", () => this.#toggle(scenario, name), "scenario");
    name.append(wrapped(text));
    name.ariaExpanded = "false";
    const row = el("li", {}, name);
    if (isChosen) this.#toggle(scenario, name);
    return row;
  }

  /**
   * @param {Scenario[]} scenarios They all end alike.
   * @param {string} [chosen] A name.
   */
  #group(scenarios, chosen) {
    const [{ summary, ending }] = scenarios;
    const rows = el("ol");
    /** @param {number} count */
    const add = (count) => {
      const from = rows.children.length;
      for (const each of scenarios.slice(from, from + count)) {
        rows.append(this.row(each, each.label, each.name === chosen));
      }
      const left = scenarios.length - rows.children.length;
      more.textContent = `Show ${left > MORE_ROWS ? `${MORE_ROWS} of ` : ""}${left} more`;
      more.hidden = !left;
    };
    const more = button("", () => add(MORE_ROWS), "quiet");
    add(Math.max(FIRST_ROWS, scenarios.findIndex((each) => each.name === chosen) + 1));
    const count = el("span", { className: "badge" }, String(scenarios.length));
    const heading = el("h3", {}, wrapped(`It ${summary}`), count);
    return el("section", { className: `ending ${ending}` }, heading, rows, more);
  }

  /**
   * @param {Scenario} scenario
   * @param {HTMLElement} name
   */
  #toggle(scenario, name) {
    const before = this.#chosen;
    if (before) before.name.ariaExpanded = "false";
    before?.story.remove();
    this.#chosen = before?.name === name ? null : { scenario, name, story: this.#story(scenario) };
    if (this.#chosen) {
      name.ariaExpanded = "true";
      name.after(this.#chosen.story);
      this.#chosen.story.scrollIntoView({ block: "nearest" });
    }
    this.light();
  }

  /** @param {Scenario} scenario */
  #story(scenario) {
    const { summary, ending, possible } = scenario;
    const lines = [...scenario.lines, `it ${summary}`];
    const buttons = this.#actions.map(({ label, act }) => button(label, () => act(scenario)));
    return el(
      "section",
      { className: `told ${ending}`, ariaLabel: "Story" },
      el("ol", {}, ...lines.map((line) => el("li", {}, wrapped(line)))),
      Object.keys(possible).length > 0 && el("h4", {}, "Values still possible"),
      possibleValues(possible),
      buttons.length > 0 && el("div", { className: "buttons end" }, ...buttons),
    );
  }
}
