// Light or dark: the system's choice, until the button overrules it.

import { byId } from "./dom.js";

const KEY = "usher:theme";
const system = matchMedia("(prefers-color-scheme: dark)");
/** @type {((dark: boolean) => void)[]} */
const listeners = [];

function isDark() {
  const chosen = localStorage.getItem(KEY);
  return chosen ? chosen === "dark" : system.matches;
}

function apply() {
  document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
  byId("theme").ariaPressed = String(isDark());
  for (const listener of listeners) listener(isDark());
}

/** @param {(dark: boolean) => void} listener Called now, and at each change. */
export function onTheme(listener) {
  listeners.push(listener);
  listener(isDark());
}

byId("theme").onclick = () => {
  localStorage.setItem(KEY, isDark() ? "light" : "dark");
  apply();
};
system.onchange = apply;
apply();
