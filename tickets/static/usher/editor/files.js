// Import and export.

import { quietly } from "./canvas.js";
import { el } from "./dom.js";
import { canonical } from "./layout.js";
import { post } from "./server.js";

/**
 * The file as a workspace's JSON. Throws if any of it would be lost.
 * @param {Blob} file
 * @returns {Promise<string>}
 */
export async function readFile(file) {
  const { workspace, xml } = await post("import/", file);
  return workspace ?? readFile(new Blob([fromXml(xml)]));
}

/**
 * The blocks of a Python file, in a workspace that keeps all it can of the canvas.
 * @param {Blob} file
 * @param {import("./canvas.js").Canvas} canvas
 * @returns {Promise<string>}
 */
export async function readPython(file, canvas) {
  const { text } = await post("python/decode/", file);
  return (await post("python/import/", { text, workspace: canvas.drawn() })).workspace;
}

/**
 * @param {string} workspace
 * @param {string} name
 */
export function download(workspace, name) {
  const href = URL.createObjectURL(new Blob([canonical(workspace)], { type: "application/json" }));
  el("a", { href, download: `${name}.json` }).click();
  URL.revokeObjectURL(href);
}

/** @param {string} text */
function fromXml(text) {
  // Blockly's own reader would make the best of a file that is cut short.
  const parsed = new DOMParser().parseFromString(text, "text/xml");
  const fault = parsed.querySelector("parsererror");
  if (fault) {
    throw new Error(`This is not valid XML: ${(fault.querySelector("div") ?? fault).textContent}`);
  }
  const scratch = new Blockly.Workspace();
  const { warn } = console;
  /** @type {string[]} */
  const dropped = [];
  // A warning is all that Blockly gives of a field, an input or an option that it drops.
  console.warn = (message) => dropped.push(String(message));
  try {
    quietly(() => Blockly.Xml.domToWorkspace(parsed.documentElement, scratch));
    if (dropped.length) throw new Error(`Part of it would be lost. ${dropped[0]}`);
    return JSON.stringify(Blockly.serialization.workspaces.save(scratch));
  } finally {
    console.warn = warn;
    quietly(() => scratch.dispose());
  }
}
