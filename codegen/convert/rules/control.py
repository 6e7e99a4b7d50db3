"""`if`, jumps, and values that stand alone."""

import ast

from codegen import limits
from codegen.convert.rewriting import listed
from codegen.convert.rules.ticket.branching import is_own_block
from codegen.convert.source import Source, Tier, reads
from codegen.tree import Node


@reads(ast.If)
def if_(at: ast.If, source: Source) -> Node:
    parts: dict[str, Node | list[Node]] = {}
    branch, count = at, 0
    while True:
        parts[f"IF{count}"] = source.tried(branch.test)
        parts[f"DO{count}"] = source.stack(branch.body)
        count += 1
        match branch.orelse:
            # An `if` alone in an `else` has the same syntax tree as an `elif`, but is indented.
            case [ast.If(test) as following] if (
                following.col_offset == at.col_offset and not is_own_block(test)
            ):
                branch = following
            case otherwise:
                break
        if count >= limits.MAX_BRANCHES:
            why = f'This "if" has more than {limits.MAX_BRANCHES} branches.'
            raise source.refuse(branch, why, "Move a part into a function.")
    return source.block(at, "controls_if", count, ELSE=source.stack(otherwise), **parts)


@reads(ast.Break, ast.Continue)
def jump(at: ast.stmt, source: Source) -> Node:
    return source.block(at, "controls_flow_statements", FLOW=type(at).__name__.upper())


@reads(ast.Return)
def return_(at: ast.Return, source: Source) -> Node:
    value = at.value
    if not source.names.in_function and isinstance(value, ast.Constant) and value.value is None:
        value = None
    function = source.names.scope.definition
    if value and function and function.name not in source.names.used_whole:
        value = listed(value)
    return source.block(at, "usher_return", VALUE=source.value(value) if value else None)


@reads(ast.Expr, tier=Tier.LAST)
def alone(at: ast.Expr, source: Source) -> Node | list[Node]:
    """A value that no other rule reads as a statement. A text or `...` does nothing."""
    if isinstance(at.value, ast.Constant):
        return []
    return source.block(at, "usher_discard", VALUE=source.value(at.value))
