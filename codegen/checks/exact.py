"""What the blocks that mean Python need, beyond the kinds of their sockets."""

from blocks.exact import INPUTS, OPERATIONS
from codegen.analysis import Analysis
from codegen.diagnostics import Problems, quoted
from codegen.tree import LISTS, Node

_SINGLETONS = ("logic_null", "logic_boolean")


def check_exact(analysis: Analysis, problems: Problems) -> None:
    for node in analysis.workspace.nodes():
        if node.broken:
            continue
        if node.type in OPERATIONS:
            _inputs(node, problems)
        elif node.type == "usher_operator" and len(node.values) == 2:
            _operands(node, problems)


def _inputs(node: Node, problems: Problems) -> None:
    """Inputs are given by position, so none may be left out before another."""
    operation = OPERATIONS[node.type][node.fields["NAME"]]
    filled = [name in node.values for name in INPUTS]
    if not all(filled[: max(operation.least, sum(filled))]):
        which = ("first", "second", "third")[filled.index(False)]
        message = f"The {which} socket after {quoted(operation.words)} is empty."
        problems.error(node, message, "Plug in a value.")


def _operands(node: Node, problems: Problems) -> None:
    sign, (a, b) = node.fields["OP"], node.values.values()
    if sign.endswith(" set") and not (b.type in LISTS and b.items):
        problems.error(node, 'A set needs a "create list with" block with items.', 'Use "is in".')
    elif sign == "%" and a.output == "text":
        problems.error(node, "A text has no remainder.", 'Use the block "formatted".')
    elif sign in ("is", "is not") and a.type not in _SINGLETONS and b.type not in _SINGLETONS:
        # Whether two equal numbers or texts are one object is an accident of the interpreter.
        problems.error(
            node,
            "Only null, true and false can be compared by identity.",
            "Compare other values for equality.",
        )
