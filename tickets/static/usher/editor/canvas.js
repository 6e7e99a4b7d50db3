// Blockly's workspace, as the text of a workspace file.

import { blocklyTheme, defineBlocks } from "./blocks.js";
import { byId, messageOf } from "./dom.js";
import { notify } from "./notices.js";
import { redraw } from "./redrawing.js";
import { overlapsAmong, spaceOut, thingsOn } from "./spacing.js";
import { onTheme } from "./theme.js";

const MARGIN = 24;
const FIT = { least: 0.6, most: 0.8 };
// Blockly recurses down a stack, and cannot even clear its canvas after an overflow.
const MAX_CHAIN = 500;
const STYLES_BLOCKED =
  "This site's Content-Security-Policy blocks the styles that draw the blocks. " +
  "Ask its operator to exempt the editor, which sends a strict policy of its own.";
const BLOCKLYS_KEYS = ["blocks", "variables", "procedures", "workspaceComments"];
const UNAPPLIED = "unapplied";
const TYPING_PAUSE_MS = 150;

export class Canvas {
  /** @type {Json} The file's other top-level keys, which Blockly would drop. */
  #extras = {};
  #loaded = { text: "", drawn: "" };
  /** @type {Unapplied | null} It is saved in the annex, but is nothing to check or to run. */
  #unapplied = null;
  #typingTimer = 0;
  /** @type {(() => void)[]} */
  #unappliedListeners = [];
  #announced = "";
  /** @type {(() => void)[]} */
  #listeners = [];
  #root;

  /**
   * @param {PageData} page
   * @param {EditData["toolbox"]} [toolbox] With none, the canvas is read-only.
   */
  constructor(page, toolbox, host = byId("canvas")) {
    // Blockly refuses to register anything twice.
    const isFirst = !Blockly.getMainWorkspace();
    if (isFirst) defineBlocks(page);
    this.#root = page.root;
    const search = { kind: "search", name: "Search", contents: [] };
    this.workspace = Blockly.inject(host, {
      toolbox: toolbox && { ...toolbox, contents: [search, ...toolbox.contents] },
      readOnly: !toolbox,
      media: page.media,
      sounds: false,
      renderer: "zelos",
      theme: blocklyTheme(false),
      grid: { spacing: 24, length: 2, colour: "#8885" },
      move: { scrollbars: true, drag: true, wheel: true },
      zoom: { controls: true, wheel: true, minScale: 0.3, maxScale: 2, scaleSpeed: 1.1 },
    });
    // A browser makes no sheet of a style element that a policy forbids.
    if ([...document.querySelectorAll("style")].some((style) => !style.sheet)) {
      notify("policy", "error", STYLES_BLOCKED);
    }
    // The toolbox's search looks at its field when a key goes down, which is one letter too soon.
    document.getElementById("toolbox-search-input")?.addEventListener("input", ({ target }) => {
      target?.dispatchEvent(new KeyboardEvent("keydown"));
    });
    new WorkspaceSearch(this.workspace).init();
    onTheme((dark) => this.workspace.setTheme(blocklyTheme(dark)));
    new ResizeObserver(() => Blockly.svgResize(this.workspace)).observe(host);
    this.workspace.addChangeListener((event) => {
      // In the middle of a drag, the block is neither here nor there.
      const settled = !event.isUiEvent || event.type === Blockly.Events.BLOCK_DRAG;
      if (settled && !this.workspace.isDragging()) this.#announce();
    });
  }

  /** @param {() => void} listener Called after each edit and each load. */
  onChange(listener) {
    this.#listeners.push(listener);
  }

  /** @param {() => void} listener Called when the Python that is typed and not applied changes. */
  onUnapplied(listener) {
    this.#unappliedListeners.push(listener);
  }

  get unapplied() {
    return this.#unapplied;
  }

  set unapplied(typed) {
    this.#unapplied = typed;
    clearTimeout(this.#typingTimer);
    // To serialise a large workspace at every key would make typing slow.
    this.#typingTimer = setTimeout(() => this.#announceUnapplied(), typed ? TYPING_PAUSE_MS : 0);
  }

  /** What is on the canvas, with the id of each block. It is what to check and to run. */
  drawn() {
    const state = Blockly.serialization.workspaces.save(this.workspace);
    return JSON.stringify({ ...state, ...this.#extras });
  }

  /** What to save, publish and export: until it is edited, the very text that was loaded. */
  text() {
    const drawn = this.drawn();
    const text = drawn === this.#loaded.drawn ? this.#loaded.text : drawn;
    if (!this.#unapplied) return text;
    const state = parsed(text);
    return JSON.stringify({ ...state, usher: withList(state.usher, UNAPPLIED, [this.#unapplied]) });
  }

  /**
   * One of the lists that the file keeps under "usher", as codegen/annex.py reads them.
   * @param {string} part
   * @returns {Json[string][]}
   */
  annex(part) {
    const entries = this.#extras.usher?.[part];
    return Array.isArray(entries) ? structuredClone(entries) : [];
  }

  /**
   * @param {string} part
   * @param {unknown[]} entries With none, the file is as if it had never had any.
   */
  setAnnex(part, entries) {
    this.#extras.usher = withList(this.#extras.usher, part, structuredClone(entries));
    this.#announce();
  }

  /** @param {string} text Throws if `load` would, and leaves the canvas alone. */
  check(text) {
    const state = stateOf(text);
    const scratch = new Blockly.Workspace();
    try {
      quietly(() => Blockly.serialization.workspaces.load(state, scratch));
    } catch (error) {
      throw new Error(`Blockly cannot draw it. ${messageOf(error)}`);
    } finally {
      quietly(() => scratch.dispose());
    }
  }

  /** @param {string} text If Blockly cannot draw it, this throws and the canvas is as it was. */
  load(text) {
    const state = stateOf(text);
    this.#drawOrKeep(state);
    const typed = state.usher?.[UNAPPLIED]?.[0];
    const hasTyped = typeof typed?.text === "string" && typeof typed.begun_from === "string";
    if (hasTyped) state.usher = withList(state.usher, UNAPPLIED, []);
    this.#unapplied = hasTyped ? typed : null;
    const extras = Object.entries(state).filter(([key]) => !BLOCKLYS_KEYS.includes(key));
    this.#extras = Object.fromEntries(extras);
    const hadRoot = this.workspace.getBlocksByType(this.#root.type).length > 0;
    quietly(() => {
      if (!hadRoot) Blockly.serialization.blocks.append(this.#root, this.workspace);
      Blockly.renderManagement.triggerQueuedRenders();
      spaceOut(this.workspace.getTopBlocks(false), this.#root.type);
    });
    this.workspace.clearUndo();
    const blocksText = hasTyped ? JSON.stringify(state) : text;
    this.#loaded = { text: hadRoot ? blocksText : this.drawn(), drawn: this.drawn() };
    this.#fit();
    this.#announce();
    this.#announceUnapplied();
  }

  /**
   * Puts a workspace's blocks in place of these, as one edit that can be undone. The view and the
   * annex stay. If Blockly cannot draw them, this throws and the canvas is as it was.
   * @param {string} text
   */
  edit(text) {
    const { workspace } = this;
    const save = () => Blockly.serialization.workspaces.save(workspace);
    /** @param {Json} state */
    const show = (state, arrange = () => {}) => {
      const { scrollX, scrollY } = workspace;
      try {
        this.#drawOrKeep(state, (before) => redraw(workspace, before, state));
      } finally {
        quietly(() => Blockly.renderManagement.triggerQueuedRenders());
        workspace.scroll(scrollX, scrollY);
      }
      quietly(arrange);
      // A block that is drawn afresh has lost its marks, even if it is the same.
      this.#announced = "";
      this.#announce();
    };
    const before = save();
    const overlapped = overlapsAmong(thingsOn(workspace));
    // Only a browser knows how large a stack has grown.
    show(stateOf(text), () => spaceOut(thingsOn(workspace), this.#root.type, overlapped));
    const after = save();
    if (JSON.stringify(before) === JSON.stringify(after)) return;
    workspace.fireChangeListener(new Step(workspace, (forward) => show(forward ? after : before)));
  }

  /**
   * @param {Json} state
   * @param {(before: Json) => boolean} shortcut Tells whether it has drawn the state by itself.
   */
  #drawOrKeep(state, shortcut = () => false) {
    const before = Blockly.serialization.workspaces.save(this.workspace);
    try {
      if (!quietly(() => shortcut(before))) this.#draw(state);
    } catch (error) {
      this.#draw(before);
      throw new Error(`Blockly cannot draw it. ${messageOf(error)}`);
    }
  }

  /** @param {Json} state */
  #draw(state) {
    quietly(() => Blockly.serialization.workspaces.load(state, this.workspace));
  }

  /** Shows its whole width from the top left, but never so small that it cannot be read. */
  #fit() {
    const { workspace } = this;
    Blockly.svgResize(workspace);
    const box = workspace.getBlocksBoundingBox();
    const view = workspace.getMetricsManager().getViewMetrics();
    const across = (view.width - 2 * MARGIN) / box.getWidth();
    workspace.setScale(Math.max(FIT.least, Math.min(FIT.most, across)));
    workspace.scroll(MARGIN - box.left * workspace.scale, MARGIN - box.top * workspace.scale);
  }

  #announceUnapplied() {
    for (const listener of this.#unappliedListeners) listener();
  }

  #announce() {
    const drawn = this.drawn();
    if (drawn === this.#announced) return;
    this.#announced = drawn;
    for (const listener of this.#listeners) listener();
  }
}

/** An entry of Blockly's undo stack, which undoes and redoes itself with a function. */
class Step extends Blockly.Events.Abstract {
  type = "usher_step";
  isBlank = false;

  /**
   * @param {Workspace} workspace
   * @param {(forward: boolean) => void} run
   */
  constructor(workspace, run) {
    super();
    this.workspaceId = workspace.id;
    this.group = "";
    this.recordUndo = true;
    this.run = run;
  }
}

/**
 * The annex with these entries in one of its lists. An empty list or annex is left out.
 * @param {Json | undefined} annex
 * @param {string} part
 * @param {unknown[]} entries
 */
function withList(annex, part, entries) {
  const changed = { ...annex, [part]: entries };
  if (!entries.length) delete changed[part];
  return Object.keys(changed).length ? changed : undefined;
}

/**
 * Makes changes that are not the author's, and so are neither announced nor undone.
 * @template T
 * @param {() => T} work
 */
export function quietly(work) {
  const recording = Blockly.Events.getRecordUndo();
  Blockly.Events.disable();
  try {
    return work();
  } finally {
    // A load that throws leaves these as they were in the middle of it.
    Blockly.Events.enable();
    Blockly.Events.setGroup(false);
    Blockly.Events.setRecordUndo(recording);
  }
}

/** @param {string} text */
function parsed(text) {
  return JSON.parse(text.replace(/^\ufeff/, ""));
}

/** @param {string} text */
function stateOf(text) {
  const state = parsed(text);
  if (longestChain(state.blocks) > MAX_CHAIN) {
    throw new Error(`The editor draws at most ${MAX_CHAIN} blocks in one stack. Use functions.`);
  }
  return state;
}

/** @param {unknown} section */
function longestChain(section) {
  let longest = 0;
  const values = [{ value: section, chain: 0 }];
  for (const { value, chain } of values) {
    if (typeof value !== "object" || !value) continue;
    const own = chain + Number("type" in value);
    longest = Math.max(longest, own);
    for (const inner of Object.values(value)) values.push({ value: inner, chain: own });
  }
  return longest;
}
