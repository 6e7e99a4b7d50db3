"""Operators, items, slices and formats that no standard block means: the way back from
`codegen.emit.exact`."""

import ast

from codegen.convert.rules.exact_calls import looked_through
from codegen.convert.source import Source, Tier, reads
from codegen.tree import Node

ARITHMETIC: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
}
_SIGNS: dict[type, str] = {
    **ARITHMETIC,
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.Is: "is",
    ast.IsNot: "is not",
}
NO_PERCENT = ("Blocks do not format text with %.", 'Write an f-string: f"{price:.2f}".')
_CONVERSIONS = {-1: "value", ord("r"): "repr", ord("s"): "str"}


@reads(ast.BinOp, tier=Tier.GENERAL)
def operator(at: ast.BinOp, source: Source) -> Node | None:
    match at:
        case ast.BinOp(ast.Constant(str()) | ast.JoinedStr(), ast.Mod()):
            raise source.refuse(at, *NO_PERCENT)
        case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
            a, b = source.value(left), source.value(right)
            return source.block(at, "usher_operator", OP=_SIGNS[type(sign)], A=a, B=b)
    return None


@reads(ast.Compare, tier=Tier.GENERAL)
def comparison(at: ast.Compare, source: Source) -> Node | None:
    if len(at.ops) > 1:
        return None
    sign, right = _SIGNS[type(at.ops[0])], at.comparators[0]
    a = source.value(at.left)
    if sign not in ("in", "not in"):
        b = source.value(right)
    elif isinstance(right, ast.Set):
        sign, b = f"{sign} set", source.value(ast.copy_location(ast.List(right.elts), right))
    else:
        b = looked_through(right, source)
    return source.block(at, "usher_operator", OP=sign, A=a, B=b)


@reads(ast.Subscript, tier=Tier.GENERAL)
def subscript(at: ast.Subscript, source: Source) -> Node:
    index = at.slice
    if not isinstance(index, ast.Slice):
        items = looked_through(at.value, source)
        return source.block(at, "usher_item", VALUE=items, INDEX=source.value(index))
    whole = source.value(at.value)
    bounds = {"START": index.lower, "STOP": index.upper, "STEP": index.step}
    sockets = {name: source.value(each) for name, each in bounds.items() if each}
    return source.block(at, "usher_slice", VALUE=whole, **sockets)


@reads(ast.Assign, ast.AugAssign, tier=Tier.GENERAL)
def set_item(at: ast.Assign | ast.AugAssign, source: Source) -> Node | None:
    match at:
        case ast.Assign([ast.Subscript() as target]):
            sign = "="
        case ast.AugAssign(ast.Subscript() as target, how) if type(how) in _SIGNS:
            sign = f"{_SIGNS[type(how)]}="
        case _:
            return None
    items, index = _place(target, source)
    value = source.value(at.value)
    return source.block(at, "usher_set_item", LIST=items, INDEX=index, OP=sign, TO=value)


@reads(ast.Delete, tier=Tier.GENERAL)
def delete_item(at: ast.Delete, source: Source) -> Node | None:
    match at.targets:
        case [ast.Subscript() as target]:
            items, index = _place(target, source)
            return source.block(at, "usher_change_list", VALUE=items, NAME="pop", A=index)
    return None


def _place(target: ast.Subscript, source: Source) -> tuple[Node, Node]:
    if isinstance(target.slice, ast.Slice):
        raise source.refuse(
            target,
            "Blocks change one item of a list at a time.",
            "Make a new list from its parts: items = items[:start] + others + items[stop:].",
        )
    return source.value(target.value), source.value(target.slice)


@reads(ast.FormattedValue, tier=Tier.GENERAL)
def formatted(at: ast.FormattedValue, source: Source) -> Node:
    if at.conversion not in _CONVERSIONS:
        raise source.refuse(at.value, "No block means !a.", "Write !r.")
    value, pattern = source.value(at.value), None
    match at.format_spec:
        case ast.JoinedStr([ast.Constant(str(text))]):
            pattern = source.block(at, "text", TEXT=text)
        case ast.JoinedStr([_, *_]) as pieces:
            pattern = source.value(pieces)
    conversion = _CONVERSIONS[at.conversion]
    return source.block(at, "usher_format", VALUE=value, AS=conversion, SPEC=pattern)
