// Asks the compiler about the canvas as it changes.

import { post } from "./server.js";

const PAUSE_MS = 200;
const RETRY_MS = 3000;

/**
 * @param {import("./canvas.js").Canvas} canvas
 * @param {(checked: Checked) => void} show Never called with an answer about older blocks.
 */
export function keepChecked(canvas, show) {
  let timer = 0;

  /** @param {number} delay */
  function checkIn(delay) {
    clearTimeout(timer);
    const own = setTimeout(async () => {
      // Saving fails for the same causes, and tells the author.
      const checked = await post("check/", { workspace: canvas.drawn() }).catch(() => null);
      if (own !== timer) return;
      if (checked) show(checked);
      else checkIn(RETRY_MS);
    }, delay);
    timer = own;
  }

  canvas.onChange(() => checkIn(PAUSE_MS));
  checkIn(0);
}
