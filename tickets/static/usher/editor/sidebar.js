// The tabs beside the canvas. Each panel is a module of panels/.

import { button, byId, el } from "./dom.js";

/**
 * Shows the first. Returns a function that tells the open one to look again.
 * @param {Panel[]} panels
 */
export function showPanels(panels) {
  let open = 0;
  const tabs = panels.map(({ title, element }, n) => {
    Object.assign(element, { role: "tabpanel", ariaLabel: title });
    return Object.assign(
      button(title, () => choose(n)),
      { role: "tab" },
    );
  });

  /** @param {number} chosen */
  function choose(chosen) {
    open = chosen;
    panels.forEach((panel, n) => {
      panel.element.hidden = n !== open;
      Object.assign(tabs[n], { ariaSelected: String(n === open), tabIndex: n === open ? 0 : -1 });
    });
    panels[open].shown?.();
  }

  const list = el("div", { role: "tablist" }, ...tabs);
  list.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    choose((open + step + tabs.length) % tabs.length);
    tabs[open].focus();
  };
  byId("sidebar").replaceChildren(list, ...panels.map((panel) => panel.element));
  choose(0);
  return () => choose(open);
}
