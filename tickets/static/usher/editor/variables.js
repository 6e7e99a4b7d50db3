// To Python and the compiler, `RATE` and `rate` are two variables. Blockly takes them for one
// wherever it goes by name, and so would swap them, merge them, or delete the other's blocks.

class ExactVariables extends Blockly.VariableMap {
  /**
   * @param {string} name
   * @param {string} [type]
   */
  getVariable(name, type) {
    return this.getVariablesOfType(type ?? "").find((each) => each.getName() === name) ?? null;
  }
}

/** Call it before a workspace is made. */
export function tellCaseApart() {
  const { registry, Blocks } = Blockly;
  registry.register(registry.Type.VARIABLE_MAP, registry.DEFAULT, ExactVariables, true);

  const input = Blocks.procedures_mutatorarg;
  const validate = input.validator_;
  /**
   * Blockly's refuses the second of `day` and `Day`, which renames it when the mutator opens.
   * @this {import("blockly/core").Field}
   * @param {string} name
   */
  input.validator_ = function (name) {
    const own = /** @type {Block} */ (this.getSourceBlock());
    const variables = own.workspace.getRootWorkspace()?.getVariableMap();
    const isFree = inputsNamed(name, own.workspace).every((each) => each === own);
    return isFree && variables?.getVariable(name) ? name : validate.call(this, name);
  };

  for (const definition of [Blocks.procedures_defreturn, Blocks.procedures_defnoreturn]) {
    /**
     * @this {Block & { updateParams_(): void }}
     * @param {string} old
     * @param {string} name
     */
    definition.displayRenamedVar_ = function (old, name) {
      this.updateParams_();
      const mutator = this.getIcon(Blockly.icons.IconType.MUTATOR)?.getWorkspace();
      for (const each of inputsNamed(old, mutator)) each.setFieldValue(name, "NAME");
    };
  }
}

/**
 * @param {string} name
 * @param {Workspace | undefined} mutator A function's, if it is open.
 */
function inputsNamed(name, mutator) {
  const inputs = mutator?.getBlocksByType("procedures_mutatorarg") ?? [];
  return inputs.filter((each) => each.getFieldValue("NAME") === name);
}
