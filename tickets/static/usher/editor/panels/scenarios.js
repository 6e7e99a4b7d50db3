// Every way that a pass of the blocks on the canvas can go, and the checks of their ticket type.

import { button, el, messageOf } from "../dom.js";
import { lightPath } from "../paths.js";
import { selectedBlock } from "../scenarios/block.js";
import { checksSection } from "../scenarios/checks.js";
import { ScenarioList } from "../scenarios/list.js";
import { callsTable, endingsTable } from "../scenarios/tables.js";
import { counted } from "../scenarios/words.js";
import { post, ServerError } from "../server.js";

const PAUSE_MS = 500;

/**
 * `addAction` puts a button in the row of whichever scenario is chosen, and `addOverallAction` one
 * above them all.
 * @param {import("../canvas.js").Canvas} canvas
 * @param {EditData} page
 * @returns {Panel & {
 *   addAction: (label: string, act: (scenario: Scenario) => unknown) => void,
 *   addOverallAction: (label: string, act: (scenarios: Scenario[]) => unknown) => void,
 * }}
 */
export function scenariosPanel(canvas, page) {
  const list = new ScenarioList((scenario) => {
    const counts = scenario?.path ?? {};
    lightPath(canvas.workspace, scenario && { ...scenario, path: Object.keys(counts), counts });
  });
  const block = selectedBlock(canvas.workspace);
  const checks = checksSection(canvas, page, list);
  const state = el("div", { role: "status", ariaLabel: "Search" });
  const tables = el("div");
  const overall = el("div", { className: "buttons end" });
  /** @type {Scenario[]} */
  let listed = [];
  const found = el(
    "div",
    { hidden: true },
    checks.element,
    overall,
    list.element,
    tables,
    block.element,
  );
  const element = el("div", { className: "scenarios" }, state, found);
  /** The blocks that the panel tells of. */
  let told = "";
  let busy = false;
  let timer = 0;

  /** Each search takes a process of the server's, so one runs at a time, and only while seen. */
  async function follow() {
    const workspace = canvas.drawn();
    if (busy || element.hidden || workspace === told) return;
    if (canvas.workspace.isDragging()) return followSoon();
    const isCurrent = () => workspace === canvas.drawn();
    busy = true;
    told = "";
    if (found.hidden) state.replaceChildren(el("p", { className: "hint" }, "Searching…"));
    try {
      /** @type {Exploration} */
      const exploration = await post("scenarios/", { workspace });
      if (isCurrent()) {
        show(exploration);
        if (await checks.run(workspace, isCurrent)) told = workspace;
      }
    } catch (error) {
      fail(error);
    }
    busy = false;
    if (!isCurrent()) follow();
  }

  /** @param {Exploration} exploration */
  function show(exploration) {
    const { scenarios, cuts } = exploration;
    const count = counted(scenarios.length, "way");
    const lead = `A pass can go ${cuts.length ? "at least " : ""}${count}. Pick one to see its path.`;
    state.replaceChildren(el("p", { className: "line" }, lead));
    if (cuts.length) {
      const text = ["The search was cut short, so there are more than these.", ...cuts].join("\n");
      state.append(el("p", { className: "line warning" }, text));
    }
    list.show(exploration);
    listed = scenarios;
    block.show(exploration);
    tables.replaceChildren(endingsTable(exploration), callsTable(exploration, canvas.workspace));
    found.hidden = found.inert = false;
  }

  /** @param {unknown} error */
  function fail(error) {
    const isWrong = error instanceof ServerError && error.code === "has_errors";
    const lead = isWrong ? "The scenarios follow once the errors are fixed.\n" : "";
    state.replaceChildren(el("p", { className: "line warning" }, lead + messageOf(error)));
    if (!isWrong) state.append(button("Search again", follow));
    found.hidden = true;
  }

  function followSoon() {
    clearTimeout(timer);
    timer = setTimeout(follow, PAUSE_MS);
  }

  canvas.onChange(() => {
    told = "";
    found.inert = true;
    followSoon();
  });

  return {
    title: "Scenarios",
    element,
    shown() {
      if (told) list.light();
      follow();
    },
    addAction: (label, act) => list.addAction(label, act),
    addOverallAction: (label, act) => overall.append(button(label, () => act(listed))),
  };
}
