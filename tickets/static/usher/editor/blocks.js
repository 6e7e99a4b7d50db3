// Teaches Blockly the catalogue's blocks, and our look.

import { tellCaseApart } from "./variables.js";

const ROOT_COLOUR = "#4f46e5";

/**
 * A dropdown that keeps a name that it does not offer. Blockly's own would swap it for the first
 * option, and so turn a misspelt or withdrawn action into another one.
 */
class NameField extends Blockly.FieldDropdown {
  /** @param {string} [name] */
  doClassValidation_(name) {
    return name ?? null;
  }

  getText_() {
    return this.getValue() || "(none)";
  }

  /** @param {import("blockly/core").MenuOption[]} options */
  trimOptions(options) {
    return { options };
  }
}

/** @param {PageData} page */
export function defineBlocks(page) {
  // Blockly would give this comment to each function that has none, and so to its Python.
  Blockly.Msg.PROCEDURES_DEFNORETURN_COMMENT = Blockly.Msg.PROCEDURES_DEFRETURN_COMMENT = "";
  tellCaseApart();
  Blockly.fieldRegistry.register("field_name", NameField);
  for (const definition of page.definitions) {
    const isRoot = definition.type === page.root.type;
    /** @type {Record<string, string[]>} */
    const when = definition.usherWhen ?? {};
    // The sockets that come and go are a block's last parts.
    const fixed = definition.args0.filter((/** @type {Json} */ part) => !(part.name in when));
    const message0 = definition.message0.replace(
      / %(\d+)/g,
      (/** @type {string} */ slot, /** @type {string} */ n) => (+n > fixed.length ? "" : slot),
    );
    const args0 = fixed.map((/** @type {Json} */ part) => {
      if (part.type !== "field_dropdown" || part.options.some(isWorded)) return part;
      const options = isRoot ? [[page.queue, page.queue]] : part.options;
      return { ...part, type: "field_name", options };
    });
    Blockly.Blocks[definition.type] = {
      /** @this {Block} */
      init() {
        const colour = isRoot ? ROOT_COLOUR : definition.colour;
        this.jsonInit({ ...definition, message0, args0, colour });
        followDropdown(this, when);
        this.setTooltip(() => [definition.tooltip, ...helpOnNames(this, page.help)].join("\n"));
        // `setDeletable` would be saved in the file.
        if (isRoot) this.isDeletable = () => this.workspace.getBlocksByType(this.type).length > 1;
        if (this.previousConnection && !this.nextConnection) takeSavedFollowers(this);
      },
    };
  }
  const jump = Blockly.Blocks.controls_flow_statements.init;
  /** @this {Block} */
  Blockly.Blocks.controls_flow_statements.init = function () {
    jump.call(this);
    takeSavedFollowers(this);
  };
  // Older files have it, and the compiler reads it as text.
  Blockly.Blocks.text_multiline = Blockly.Blocks.text;
  // It opens pages on other hosts.
  Blockly.ContextMenuRegistry.registry.unregister("blockHelp");
  Blockly.ContextMenuItems.registerCommentOptions();
  // The default suits smaller blocks than this renderer's.
  Object.assign(Blockly.config, { snapRadius: 48, connectingSnapRadius: 48 });
  Blockly.utils.colour.setHsvSaturation(0.72);
  Blockly.utils.colour.setHsvValue(0.66);
}

/**
 * Whether an option is shown in other words than it is stored in, as no contract's name is.
 * @param {string[]} option
 */
function isWorded([words, stored]) {
  return stored !== "" && words !== stored;
}

/**
 * Gives a block just the sockets that its dropdown's option takes, now and after each change.
 * @param {Block} block
 * @param {Record<string, string[]>} when For each socket, the dropdown and then those options.
 */
function followDropdown(block, when) {
  const [dropdown] = Object.values(when)[0] ?? [];
  const field = dropdown ? block.getField(dropdown) : null;
  if (!field) return;
  const reshape = (/** @type {string} */ option) => {
    for (const [socket, [, ...options]] of Object.entries(when)) {
      if (!options.includes(option)) block.removeInput(socket, true);
      else if (!block.getInput(socket)) block.appendValueInput(socket);
    }
    return option;
  };
  field.setValidator(reshape);
  reshape(field.getValue());
}

/**
 * Nothing can be dragged below a block that ends the pass. But Python may have a `return` there,
 * and Blockly would refuse the whole file. It draws a block once all below it has been loaded.
 * @param {Block} block
 */
function takeSavedFollowers(block) {
  block.setNextStatement(true);
  if (!(block instanceof Blockly.BlockSvg)) return;
  block.initSvg = () => {
    if (!block.getNextBlock()) block.setNextStatement(false);
    Blockly.BlockSvg.prototype.initSvg.call(block);
  };
}

/**
 * @param {Block} block
 * @param {Record<string, string>} help
 */
function helpOnNames(block, help) {
  return namesIn(block)
    .filter((n) => Object.hasOwn(help, n) && help[n])
    .map((n) => `${n}: ${help[n]}`);
}

/**
 * The contract's names that a block has picked.
 * @param {Block} block
 */
export function namesIn(block) {
  const fields = [...block.getFields()].filter((field) => field instanceof NameField);
  return fields.map((field) => String(field.getValue()));
}

/** @param {boolean} dark */
export function blocklyTheme(dark) {
  const name = dark ? "usher-dark" : "usher-light";
  // The dark theme's plugin registers it under this name.
  return Blockly.Theme.defineTheme(name, {
    name,
    base: dark ? "dark" : "classic",
    fontStyle: { family: "system-ui, sans-serif", weight: "500", size: 12 },
    componentStyles: {
      workspaceBackgroundColour: "var(--canvas)",
      toolboxBackgroundColour: "var(--surface)",
      toolboxForegroundColour: "var(--text)",
      flyoutBackgroundColour: "var(--sunken)",
      flyoutOpacity: 1,
    },
  });
}
