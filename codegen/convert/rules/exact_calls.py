"""Python's own functions and methods, where no standard block means them."""

import ast
from collections.abc import Callable, Mapping

from blocks.exact import CHANGES, FUNCTIONS, INPUTS, METHODS, Operation
from codegen.convert.source import Source, Syntax, Tier, reads
from codegen.emit.exact import AFFIX_TESTS
from codegen.tree import Node

_MODULES = ("math", "ops", "random", "ticket")
_LOOKING = ("all", "any", "extend", "join", "len", "list", "max", "min", "sorted", "sum")
"""Given just one value, these only go through its items."""
_KEYWORDS = {
    "round": ("number", "ndigits"),
    "rsplit": ("sep", "maxsplit"),
    "split": ("sep", "maxsplit"),
    "sum": ("", "start"),
}
"""The names by which Python also takes an argument, in the order of their positions."""
_NOT_PYTHON = ("sort_reverse", "sorted_reverse")
_INSTEAD: dict[str | None, str] = {
    "default": "Test for the empty list first: max(items) if items else 0.",
    "key": "Make a list of [key, item] pairs in a loop, and use that.",
    "reverse": "Write reverse=True or reverse=False, and choose between them with an if.",
}


def looked_through(at: ast.expr, source: Source) -> Node:
    """A value that is only read at once, so that a list is as good as a tuple or a range."""
    match at:
        case ast.Tuple(items):
            return source.value(ast.copy_location(ast.List(items), at))
        case ast.Call(ast.Name("range")):
            return _called(at, at, "usher_function", "range", FUNCTIONS, source)
    return source.value(at)


def gone_through(at: ast.expr, source: Source) -> Node:
    """A value that is read at once from its first item to its last."""
    match at:
        case ast.Call(ast.Name("reversed"), [value], []):
            items = looked_through(value, source)
            if items.output == "text":
                items = source.block(value, "usher_function", NAME="list", A=items)
            return source.block(at, "lists_reverse", LIST=items)
    return looked_through(at, source)


@reads(ast.Call, tier=Tier.GENERAL)
def function(at: ast.Call, source: Source) -> Node | None:
    match at:
        case ast.Call(ast.Name("list"), [ast.Call(ast.Name("range" | "reversed")) as items], []):
            return gone_through(items, source)
        case ast.Call(ast.Name("range" | "reversed" as name)):
            why = f"What {name}() gives is no value that a block can hold."
            raise source.refuse(at, why, f"Write list({name}(...)).")
        case ast.Call(ast.Name("list"), [], []):
            return source.block(at, "lists_create_empty")
        case ast.Call(ast.Name("pow"), [base, exponent], []):
            return source.value(ast.copy_location(ast.BinOp(base, ast.Pow(), exponent), at))
        case ast.Call(ast.Name("format"), [value, *pattern], []) if len(pattern) < 2:
            return _formatted(at, value, pattern, source)
        case ast.Call(ast.Name(name)):
            pass
        case ast.Call(ast.Attribute(ast.Name("math"), attribute)):
            name = f"math.{attribute}"
        case _:
            return None
    if name not in FUNCTIONS or name in _NOT_PYTHON:
        return None
    return _called(at, at, "usher_function", name, FUNCTIONS, source)


def _formatted(at: ast.Call, value: ast.expr, pattern: list[ast.expr], source: Source) -> Node:
    inner, spec = source.value(value), source.value(pattern[0]) if pattern else None
    return source.block(at, "usher_format", VALUE=inner, SPEC=spec)


def _method_of(at: ast.expr) -> tuple[ast.expr, str] | None:
    """The owner and the name, if this calls a method of a value."""
    match at:
        case ast.Call(ast.Attribute(ast.Name(owner))) if owner in _MODULES:
            pass
        case ast.Call(ast.Attribute(ast.Attribute(ast.Name("ticket"), "random"))):
            pass
        case ast.Call(ast.Attribute(value, name)) if name not in _NOT_PYTHON:
            return value, name
    return None


@reads(ast.Call, tier=Tier.GENERAL)
def method(at: ast.Call, source: Source) -> Node | None:
    if not (found := _method_of(at)):
        return None
    owner, name = found
    if name in METHODS:
        return _called(at, at, "usher_method", name, METHODS, source, source.value(owner))
    # In `time.sleep(5)`, the name that is not defined is the better thing to tell.
    source.value(owner)
    if name in CHANGES:
        why = f".{name}() changes its list and gives None."
        raise source.refuse(at, why, "Put it on a line of its own, and use the list afterwards.")
    if name in ("format", "format_map"):
        why = f"Blocks do not format text with .{name}()."
        raise source.refuse(at, why, 'Write an f-string: f"{name} owes {price:.2f}".')
    suggestion = source.problems.did_you_mean(name, {*METHODS, *CHANGES}.difference(_NOT_PYTHON))
    others = "Use the methods that docs/blocks.md lists, or a loop."
    raise source.refuse(at, f"No block means the method .{name}().", suggestion or others)


@reads(ast.Expr, tier=Tier.PLAIN)
def change(at: ast.Expr, source: Source) -> Node | None:
    if isinstance(at.value, ast.Call) and (found := _method_of(at.value)) and found[1] in CHANGES:
        owner = source.value(found[0])
        return _called(at, at.value, "usher_change_list", found[1], CHANGES, source, owner)
    return None


def _called(
    at: Syntax,
    call: ast.Call,
    type: str,
    name: str,
    table: Mapping[str, Operation],
    source: Source,
    owner: Node | None = None,
) -> Node:
    option, values = _arguments(call, name, source)
    least, most = table[option].least, table[option].most
    if not least <= len(values) <= most:
        count = f"{least} to {most}" if least < most else least or "no"
        raise source.refuse(
            call,
            f"In blocks, {name}() takes {count} {'argument' if count == 1 else 'arguments'}, "
            f"but this has {len(values)}.",
            "Add what is missing." if len(values) < least else "Do the rest in a step of its own.",
        )
    read: Callable[[ast.expr, Source], Node] = _value
    if name in AFFIX_TESTS:
        read = _affixes
    elif name in _LOOKING and len(values) == 1:
        read = looked_through if name in ("len", "any", "all") else gone_through
    inputs = {socket: read(each, source) for socket, each in zip(INPUTS, values, strict=False)}
    return source.block(at, type, NAME=option, VALUE=owner, **inputs)


def _value(at: ast.expr, source: Source) -> Node:
    return source.value(at)


def _affixes(at: ast.expr, source: Source) -> Node:
    if isinstance(at, ast.List):
        raise source.refuse(at, "This must be a text, or a tuple of texts.", 'Write ("a", "b").')
    return looked_through(at, source) if isinstance(at, ast.Tuple) else source.value(at)


def _arguments(call: ast.Call, name: str, source: Source) -> tuple[str, list[ast.expr]]:
    """The dropdown's option, and the arguments by position."""
    option, values, names = name, list(call.args), _KEYWORDS.get(name, ())
    for keyword in call.keywords:
        match name, keyword:
            case "sort" | "sorted", ast.keyword("reverse", ast.Constant(bool(downwards))):
                option = f"{name}_reverse" if downwards else name
            case "split" | "rsplit", ast.keyword("maxsplit") if not values:
                values += ast.copy_location(ast.Constant(None), keyword), keyword.value
            case _ if keyword.arg in names[len(values) : len(values) + 1]:
                values.append(keyword.value)
            case _:
                why = f"In blocks, {name}() does not take this keyword argument."
                raise source.refuse(keyword, why, _INSTEAD.get(keyword.arg, "Give it by position."))
    return option, values
