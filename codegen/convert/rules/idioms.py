"""Rules for blocks whose Python has one shape, written as that Python with its sockets' names."""

import ast
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from codegen.convert.source import Source, Tier, reads
from codegen.tree import Node

Parts = dict[str, ast.expr]
Reader = Callable[[ast.expr, Source], Node]

_CHANCE = "CHANCE"
"""In a shape, the source of random numbers: `ticket.random` in a handler, or else `random`."""
_NOT_SYNTAX = ("ctx", "kind")


class Shape:
    """An expression in which each name in capitals stands for any value."""

    def __init__(self, python: str) -> None:
        self.tree = ast.parse(python, mode="eval").body

    def parts(self, at: ast.expr | None, source: Source) -> Parts | None:
        """What stands for each of those names, if the Python has this shape."""
        parts: Parts = {}
        return parts if _alike(self.tree, at, parts, source) else None


def _alike(shape: object, given: object, parts: Parts, source: Source) -> bool:
    if isinstance(shape, ast.Name) and shape.id == _CHANCE:
        return dotted(given) == ("ticket.random" if source.queue else "random")
    if isinstance(shape, ast.Name) and shape.id.isupper():
        if isinstance(given, ast.expr) and not isinstance(given, ast.Starred):
            parts[shape.id] = given
        return shape.id in parts
    if type(shape) is not type(given):
        return False
    if isinstance(shape, list) and isinstance(given, list):
        return len(shape) == len(given) and all(
            _alike(a, b, parts, source) for a, b in zip(shape, given, strict=True)
        )
    if isinstance(shape, ast.AST):
        return all(
            _alike(getattr(shape, name), getattr(given, name), parts, source)
            for name in shape._fields
            if name not in _NOT_SYNTAX
        )
    return shape == given


def dotted(at: object) -> str:
    """The name that an expression is, such as `math.pi`, or nothing if it is no name."""
    match at:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(owner), name):
            return f"{owner}.{name}"
        case ast.Attribute(ast.Attribute(ast.Name("ticket"), "last_call"), name):
            return f"ticket.last_call.{name}"
    return ""


def _value(at: ast.expr, source: Source) -> Node:
    return source.value(at)


class _Idiom(NamedTuple):
    shape: Shape
    type: str
    fields: dict[str, str]
    read: Reader


_IDIOMS: dict[object, list[_Idiom]] = defaultdict(list)


def _outline(at: ast.expr) -> object:
    """What few shapes share, so that an expression is compared with those alone."""
    match at:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)) | ast.Attribute(_, name):
            return name
        case ast.BinOp(op=operator) | ast.UnaryOp(op=operator):
            return type(operator)
    return type(at)


def idiom(python: str, type: str, read: Reader = _value, /, **fields: str) -> None:
    """Says that this Python is a block with these fields. Of two that fit, the first is taken.
    `read` converts what goes in its sockets."""
    shape = Shape(python)
    _IDIOMS[_outline(shape.tree)].append(_Idiom(shape, type, fields, read))


@reads(ast.Attribute, ast.BinOp, ast.Call, ast.Compare, ast.Subscript, ast.UnaryOp, tier=Tier.IDIOM)
def _read(at: ast.expr, source: Source) -> Node | None:
    for shape, type, fields, read in _IDIOMS.get(_outline(at), ()):
        if (parts := shape.parts(at, source)) is not None:
            values = {name: read(part, source) for name, part in parts.items()}
            return source.block(at, type, **fields, **values)
    return None
