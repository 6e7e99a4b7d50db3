// Teaches Blockly the catalogue's blocks, and our look.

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
  Blockly.fieldRegistry.register("field_name", NameField);
  for (const definition of page.definitions) {
    const isRoot = definition.type === page.root.type;
    const args0 = definition.args0.map((/** @type {Json} */ part) => {
      if (part.type !== "field_dropdown") return part;
      const options = isRoot ? [[page.queue, page.queue]] : part.options;
      return { ...part, type: "field_name", options };
    });
    Blockly.Blocks[definition.type] = {
      /** @this {Block} */
      init() {
        this.jsonInit({ ...definition, args0, colour: isRoot ? ROOT_COLOUR : definition.colour });
        this.setTooltip(() => [definition.tooltip, ...helpOnNames(this, page.help)].join("\n"));
        // `setDeletable` would be saved in the file.
        if (isRoot) this.isDeletable = () => this.workspace.getBlocksByType(this.type).length > 1;
      },
    };
  }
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
