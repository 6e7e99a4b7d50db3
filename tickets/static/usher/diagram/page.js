// The offline page of a ticket type holds this inline, so it can import nothing.

/** @typedef {{counts: Record<string, number>, stops: string[]}} Lighting */

/**
 * Lights a journey or a scenario on its section's picture, and tells its story.
 * @param {HTMLElement} button
 * @param {boolean} chosen
 */
function choose(button, chosen) {
  const section = button.closest("section");
  const figure = section?.querySelector("figure");
  const story = button.parentElement?.querySelector("template");
  if (!section || !figure || !story) return;
  for (const each of section.querySelectorAll("[data-path]")) {
    each.setAttribute("aria-pressed", String(chosen && each === button));
  }
  section.querySelector(".story")?.replaceChildren(chosen ? story.content.cloneNode(true) : "");
  light(figure, chosen ? JSON.parse(button.dataset.path ?? "") : { counts: {}, stops: [] });
  figure.classList.toggle("chosen", chosen);
}

/**
 * @param {HTMLElement} figure
 * @param {Lighting} path
 */
function light(figure, path) {
  const counts = new Map(Object.entries(path.counts));
  for (const each of figure.querySelectorAll("[data-id]")) {
    const id = each.getAttribute("data-id") ?? "";
    const count = counts.get(id) ?? 0;
    each.classList.toggle("lit", count > 0);
    each.classList.toggle("stop", path.stops.includes(id));
    each.querySelector(".count")?.replaceChildren(count > 1 ? `×${count}` : "");
  }
  // Arrows share stretches, where the last to be drawn is the one that shows.
  for (const each of figure.querySelectorAll(".arrow.lit")) each.parentElement?.append(each);
}

/** @param {string} hash */
function follow(hash) {
  const button = [...document.querySelectorAll("button")].find(
    (each) => each.id && new URL(`#${each.id}`, location.href).hash === hash,
  );
  if (!button) return;
  button.closest("details")?.setAttribute("open", "");
  choose(button, true);
  requestAnimationFrame(() => {
    button.scrollIntoView({ block: "nearest" });
    button.closest("section")?.scrollIntoView();
  });
}

document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLAnchorElement) follow(target.hash);
  if (!(target instanceof HTMLButtonElement)) return;
  const pressed = target.getAttribute("aria-pressed") !== "true";
  if (target.dataset.path) {
    choose(target, pressed);
  } else {
    target.setAttribute("aria-pressed", String(pressed));
    target.closest("section")?.querySelector("figure")?.classList.toggle("full", pressed);
  }
});
addEventListener("hashchange", () => follow(location.hash));
follow(location.hash);
