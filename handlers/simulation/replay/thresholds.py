"""What handlers compare values with. A made-up value near one of these takes a side of its test."""

import ast
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from codegen import Compiled
from codegen.emit.exact import AFFIX_TESTS

_ROUNDS = 3
"""Through this many variables a value is followed."""
_SUMS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}


class Thresholds:
    """Those of the versions that a replay compares."""

    def __init__(self, handlers: Iterable[Compiled]) -> None:
        self._handlers = list(handlers)
        self._found: dict[tuple[Any, ...], list[Any]] = {}

    def under(self, settings: Mapping[str, float]) -> list[Any]:
        """Only a few can be tried, so those in which the versions differ come first."""
        key = tuple(settings.items())
        if key not in self._found:
            versions = (dict.fromkeys(_compared(each, settings)) for each in self._handlers)
            counts = Counter(value for version in versions for value in version)
            self._found[key] = sorted(counts, key=counts.__getitem__)
        return self._found[key]


def _compared(handler: Compiled, settings: Mapping[str, float]) -> Iterator[Any]:
    nodes = list(ast.walk(ast.parse(handler.python)))
    values = _fixed_values(nodes, settings)
    for node in nodes:
        match node:
            case ast.Compare(left, _, others):
                sides = [left, *others]
            case ast.Call(ast.Attribute(_, name), arguments) if name in AFFIX_TESTS:
                sides = arguments
            case _:
                continue
        for value in map(values.get, sides):
            items = value if type(value) is list else [value]
            yield from (each for each in items if type(each) in (int, float, str))


def _fixed_values(nodes: list[ast.AST], settings: Mapping[str, float]) -> dict[ast.AST, Any]:
    """The value of each expression that is made of constants, settings, and variables that only one
    statement sets. Any other has None."""
    ours = set(_set_by_the_compiler(nodes))
    names = (each for each in nodes if isinstance(each, ast.Name) and each not in ours)
    writes = Counter(each.id for each in names if isinstance(each.ctx, ast.Store))
    values: dict[ast.AST, Any] = {}
    variables: dict[str, Any] = {}
    for _ in range(1 + _ROUNDS):
        for node in reversed(nodes):  # Operands come first.
            match node:
                case ast.Constant(value):
                    values[node] = value
                case ast.Call(ast.Attribute(_, "setting"), [ast.Constant(str(name))]):
                    values[node] = _number(settings.get(name))
                case ast.Name(name):
                    values[node] = variables.get(name)
                case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                    values[node] = list(map(values.get, items))
                case ast.UnaryOp(ast.USub(), operand):
                    values[node] = _sum(operator.sub, 0, values.get(operand))
                case ast.BinOp(left, sign, right) if type(sign) in _SUMS:
                    values[node] = _sum(_SUMS[type(sign)], values.get(left), values.get(right))
                case ast.Assign([ast.Name(name) as target], source) if target not in ours:
                    variables[name] = values.get(source) if writes[name] == 1 else None
    return values


def _set_by_the_compiler(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    """Where a variable starts as null, or gets back what a "once" has kept. No block does that."""
    for node in nodes:
        match node:
            case ast.AnnAssign(target) | ast.Assign([target], ast.Call(ast.Attribute(_, "kept"))):
                yield target


def _sum(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if type(left) in (int, float) and type(right) in (int, float):
        with suppress(ArithmeticError):
            return _number(function(left, right))
    return None


def _number(value: float | None) -> float | None:
    """A whole number has no fraction, so that it reads well in a report."""
    if value is None or not math.isfinite(value):
        return None
    return int(value) if value % 1 == 0 else value
