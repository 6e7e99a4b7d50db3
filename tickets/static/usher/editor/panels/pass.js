// A real pass: what it did in words, with its path lit.

import { byId, el, messageOf } from "../dom.js";
import { lightPath } from "../paths.js";
import { passPin } from "../pins.js";
import { get } from "../server.js";
import { toldCard } from "../told.js";

/**
 * @param {Workspace} workspace
 * @param {string} url
 * @param {boolean} mayPin
 * @returns {Panel}
 */
export function passPanel(workspace, url, mayPin) {
  const result = el("div", { role: "status" }, el("p", { className: "hint" }, "Drawing its path…"));
  get(url).then(
    (told) => {
      lightPath(workspace, told);
      result.replaceChildren(toldCard(told));
      if (mayPin && told.path.length) result.append(passPin());
    },
    (error) => result.replaceChildren(el("p", { className: "line error" }, messageOf(error))),
  );
  return { title: "Pass", element: el("div", {}, result, byId("pass-facts")) };
}
