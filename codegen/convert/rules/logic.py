"""True, false and null, comparisons, `and`, `or`, `not`, and `a if test else b`."""

import ast
from collections import Counter

from codegen.checks.expressions import steady
from codegen.convert.source import Source, reads
from codegen.emit.page import MAX_BREAKS
from codegen.tree import COMPARISONS, Node, walk

_OPTIONS = {
    ast.Eq: "EQ",
    ast.NotEq: "NEQ",
    ast.Lt: "LT",
    ast.LtE: "LTE",
    ast.Gt: "GT",
    ast.GtE: "GTE",
}
_IDENTITIES = {ast.Is: "EQ", ast.IsNot: "NEQ"}


@reads(ast.Constant)
def constant(at: ast.Constant, source: Source) -> Node | None:
    if isinstance(at.value, bool):
        return source.block(at, "logic_boolean", BOOL=str(at.value).upper())
    return source.block(at, "logic_null") if at.value is None else None


def _is_none(at: ast.expr) -> bool:
    return isinstance(at, ast.Constant) and at.value is None


@reads(ast.Compare)
def comparison(at: ast.Compare, source: Source) -> Node | None:
    if len(at.ops) > 1:
        return _chain(at, source)
    operator, sides = at.ops[0], (at.left, at.comparators[0])
    null = any(map(_is_none, sides))
    option = (null and _IDENTITIES.get(type(operator))) or _OPTIONS.get(type(operator))
    if option is None:
        return None
    a, b = map(source.value, sides)
    if null and isinstance(operator, ast.Eq | ast.NotEq):
        # Beside a null, the standard block writes `is`.
        return source.block(at, "usher_operator", OP=COMPARISONS[option], A=a, B=b)
    return source.block(at, "logic_compare", OP=option, A=a, B=b)


class _Read(ast.expr):
    """A value that has been read already, as a part of new syntax."""

    node: Node


@reads(_Read)
def read_already(at: _Read, source: Source) -> Node:
    return at.node


def _chain(at: ast.Compare, source: Source) -> Node:
    """`a < b < c` is `a < b and b < c`, provided that nobody can tell that `b` is read twice."""
    lefts, rights = [at.left], []
    for middle in at.comparators[:-1]:
        value = source.value(middle)
        # A chain within a chain would double at every level.
        nested = any(isinstance(e, ast.Compare) and len(e.ops) > 1 for e in ast.walk(middle))
        is_steady = not nested and all(map(steady, walk([value])))
        first, again = (middle, middle) if is_steady else _kept(value, middle, source)
        rights.append(first)
        lefts.append(again)
    links = [
        source.value(ast.copy_location(ast.Compare(left, [operator], [right]), at))
        for left, operator, right in zip(lefts, at.ops, [*rights, at.comparators[-1]], strict=True)
    ]
    return _joined(at, "AND", links, source)


def _kept(value: Node, at: ast.expr, source: Source) -> tuple[_Read, _Read]:
    """`keep(value)`, and the variable in which that function leaves the value. Only a function can
    set a variable in the midst of a condition. It is read at once, so recursion does no harm."""
    function, variable, given = map(source.names.fresh, ("keep", "middle", "operand"))

    def get(name: str) -> Node:
        return source.block(at, "variables_get", VAR=name)

    keep = source.block(at, "variables_set", VAR=variable, VALUE=get(given))
    definition = source.block(
        at, "procedures_defreturn", NAME=function, STACK=[keep], RETURN=get(given)
    )
    definition.parameters = (given,)
    source.functions[function] = definition
    first, again = ast.copy_location(_Read(), at), ast.copy_location(_Read(), at)
    first.node = source.block(at, "procedures_callreturn", 1, ARG0=value)
    first.node.fields["NAME"] = function
    again.node = get(variable)
    return first, again


def _joined(at: ast.expr, option: str, operands: list[Node], source: Source) -> Node:
    """Halving keeps a long row within the limit on nesting. The Python is the same either way."""
    if len(operands) == 1:
        return operands[0]
    half = (len(operands) + 1) // 2
    a, b = (_joined(at, option, each, source) for each in (operands[:half], operands[half:]))
    return source.block(at, "logic_operation", OP=option, A=a, B=b)


@reads(ast.BoolOp)
def operation(at: ast.BoolOp, source: Source) -> Node:
    option = "AND" if isinstance(at.op, ast.And) else "OR"
    operands = [source.value(each) for each in at.values]
    # The compiler gives each operand of a long row a line, but for those that are nested deepest.
    lines = [each.lineno for each in at.values]
    line, count = Counter(lines).most_common(1)[0]
    if not (source.is_generated and 1 < count < len(lines) <= count + MAX_BREAKS + 1):
        return _joined(at, option, operands, source)
    start = lines.index(line)
    node = _joined(at, option, operands[start : start + count], source)
    for each in reversed(operands[:start]):
        node = _joined(at, option, [each, node], source)
    for each in operands[start + count :]:
        node = _joined(at, option, [node, each], source)
    return node


@reads(ast.UnaryOp)
def negation(at: ast.UnaryOp, source: Source) -> Node | None:
    if isinstance(at.op, ast.Not):
        return source.block(at, "logic_negate", BOOL=source.value(at.operand))
    return None


@reads(ast.IfExp)
def ternary(at: ast.IfExp, source: Source) -> Node:
    then, test, otherwise = map(source.value, (at.body, at.test, at.orelse))
    return source.block(at, "logic_ternary", IF=test, THEN=then, ELSE=otherwise)
