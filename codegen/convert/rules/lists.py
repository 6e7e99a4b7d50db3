"""Lists and positions: the way back from `codegen.emit.lists`.

Syntax does not tell a text from a list, so these rules give the blocks for lists, and
`codegen.convert.fitting` changes those that turn out to hold a text.
"""

import ast
from typing import NamedTuple

from codegen.convert.numbers import computed, for_whole_part, typed_integer
from codegen.convert.rules.exact_calls import looked_through
from codegen.convert.rules.idioms import Shape, idiom
from codegen.convert.source import Source, Syntax, Tier, reads
from codegen.emit.control import WHOLE
from codegen.emit.lists import SORT_KEYS
from codegen.tree import Node

_POSITIONS = {"FROM_START": Shape("ops.position(AT) - 1"), "FROM_END": Shape("-ops.position(AT)")}
_STOPS = {"FROM_START": Shape("ops.up_to(AT)"), "FROM_END": Shape("ops.up_to_last(AT)")}
_REPEAT = Shape("[ITEM] * TIMES")
_POP = Shape("LIST.pop(INDEX)")
_INSERT = Shape("LIST.insert(INDEX, TO)")
_LAST_REMOVALS = {"LAST": Shape("LIST.pop()"), "RANDOM": Shape("ops.remove_random(CHANCE, LIST)")}
_PUTS = {
    ("INSERT", "LAST"): Shape("LIST.append(TO)"),
    ("INSERT", "RANDOM"): Shape("ops.insert_random(CHANCE, LIST, TO)"),
    ("SET", "RANDOM"): Shape("ops.set_random(CHANCE, LIST, TO)"),
}

idiom("len(VALUE)", "lists_length", looked_through)
idiom("not len(VALUE)", "lists_isEmpty", looked_through)
idiom("ops.find_first(VALUE, FIND)", "lists_indexOf", END="FIRST")
idiom("ops.find_last(VALUE, FIND)", "lists_indexOf", END="LAST")
idiom("CHANCE.choice(VALUE)", "lists_getIndex", looked_through, MODE="GET", WHERE="RANDOM")
for option, name in SORT_KEYS.items():
    for direction, more in {"1": "", "-1": ", reverse=True"}.items():
        idiom(f"sorted(LIST, key=ops.{name}{more})", "lists_sort", TYPE=option, DIRECTION=direction)
idiom("ops.join_with(DELIM, INPUT)", "lists_split", MODE="JOIN")
idiom("ops.split(INPUT, DELIM)", "lists_split", MODE="SPLIT")
idiom("ops.split(INPUT)", "lists_split", MODE="SPLIT")
idiom("ops.reverse(LIST)", "lists_reverse")


class Place(NamedTuple):
    """A position as blocks give it: a dropdown's option, and what goes in the socket beside it."""

    where: str
    at: ast.expr | float | None = None

    def parts(self, near: Syntax, source: Source, suffix: str = "") -> dict[str, Node | str | None]:
        value = None
        if isinstance(self.at, ast.expr):
            value = computed(self.at, source)
        elif self.at is not None:
            value = source.block(near, "math_number", NUM=self.at)
        return {f"WHERE{suffix}": self.where, f"AT{suffix}": value}


def _counted(where: str, number: int) -> Place | None:
    typed = for_whole_part(number)
    return None if typed is None else Place(where, typed)


def _computed(index: ast.expr, shapes: dict[str, Shape], source: Source) -> Place | None:
    for where, shape in shapes.items():
        if parts := shape.parts(index, source):
            return Place(where, parts["AT"])
    return None


def _place(index: ast.expr, source: Source, *, last: bool = False) -> Place | None:
    """The position that an index means. `last` says that the block writes -1 for "last"."""
    number = typed_integer(index)
    if number is None:
        return _computed(index, _POSITIONS, source)
    if number == 0 or (last and number == -1):
        return Place("LAST" if number else "FIRST")
    return _counted("FROM_START", number + 1) if number > 0 else _counted("FROM_END", -number)


def _stop(index: ast.expr, source: Source) -> Place | None:
    number = typed_integer(index)
    if number is None:
        return _computed(index, _STOPS, source)
    return _counted("FROM_START", number) if number >= 0 else _counted("FROM_END", 1 - number)


@reads(ast.List)
def create(at: ast.List, source: Source) -> Node:
    items = {f"ADD{n}": source.value(each) for n, each in enumerate(at.elts)}
    return source.block(at, "lists_create_with", len(items), **items)


@reads(ast.BinOp, tier=Tier.IDIOM)
def repeat(at: ast.BinOp, source: Source) -> Node | None:
    """The block drops the fraction of its number, so this must be sure to have none."""
    if not (parts := _REPEAT.parts(at, source)):
        return None
    item, times = source.value(parts["ITEM"]), parts["TIMES"]
    if (typed := for_whole_part(typed_integer(times))) is not None:
        number = source.block(times, "math_number", NUM=typed)
    elif inner := _truncated(number := source.value(times)):
        number = inner
    elif number.type not in WHOLE:
        one = source.block(at.left, "lists_create_with", 1, ADD0=item)
        return source.block(at, "math_arithmetic", OP="MULTIPLY", A=one, B=number)
    return source.block(at, "lists_repeat", ITEM=item, NUM=number)


def _truncated(node: Node) -> Node | None:
    """What is in an `int(...)` that the block for repeating would write of its own accord."""
    if node.type != "usher_function" or node.fields["NAME"] != "int":
        return None
    return None if node.values["A"].type in ("math_number", *WHOLE) else node.values["A"]


@reads(ast.Subscript, tier=Tier.IDIOM)
def subscript(at: ast.Subscript, source: Source) -> Node | None:
    index = at.slice
    if not isinstance(index, ast.Slice):
        if not (place := _place(index, source, last=True)):
            return None
        items = looked_through(at.value, source)
        return source.block(at, "lists_getIndex", VALUE=items, **place.parts(at, source))
    start = _place(index.lower, source) if index.lower else Place("FIRST")
    stop = _stop(index.upper, source) if index.upper else Place("LAST")
    # The block leaves out a start of 0.
    if index.step or not start or not stop or typed_integer(index.lower) == 0:
        return None
    items = source.value(at.value)
    ends = start.parts(at, source, "1") | stop.parts(at, source, "2")
    return source.block(at, "lists_getSublist", LIST=items, **ends)


@reads(ast.Call, tier=Tier.IDIOM)
def removal(at: ast.expr, source: Source, mode: str = "GET_REMOVE") -> Node | None:
    if not (isinstance(at, ast.Call) and isinstance(at.func, ast.Attribute)):
        return None
    place = None
    if parts := _POP.parts(at, source):
        place = _place(parts["INDEX"], source)
    for where, shape in _LAST_REMOVALS.items():
        if not parts and (parts := shape.parts(at, source)):
            place = Place(where)
    if not parts or not place:
        return None
    items = source.value(parts["LIST"])
    return source.block(at, "lists_getIndex", MODE=mode, VALUE=items, **place.parts(at, source))


def _put(
    at: ast.stmt, mode: str, place: Place, items: ast.expr, value: ast.expr, source: Source
) -> Node:
    sockets = {"LIST": source.value(items), **place.parts(at, source), "TO": source.value(value)}
    return source.block(at, "lists_setIndex", MODE=mode, **sockets)


@reads(ast.Expr, tier=Tier.IDIOM)
def change(at: ast.Expr, source: Source) -> Node | None:
    for (mode, where), shape in _PUTS.items():
        if parts := shape.parts(at.value, source):
            return _put(at, mode, Place(where), parts["LIST"], parts["TO"], source)
    if (parts := _INSERT.parts(at.value, source)) and (place := _place(parts["INDEX"], source)):
        return _put(at, "INSERT", place, parts["LIST"], parts["TO"], source)
    if node := removal(at.value, source, "REMOVE"):
        source.origins[node] = at
    return node


@reads(ast.Assign, tier=Tier.IDIOM)
def set_item(at: ast.Assign, source: Source) -> Node | None:
    match at.targets:
        case [ast.Subscript(items, index)] if place := _place(index, source, last=True):
            return _put(at, "SET", place, items, at.value, source)
    return None


@reads(ast.Delete, tier=Tier.IDIOM)
def delete_item(at: ast.Delete, source: Source) -> Node | None:
    match at.targets:
        case [ast.Subscript(owner, index)] if place := _place(index, source, last=True):
            items, position = source.value(owner), place.parts(at, source)
            return source.block(at, "lists_getIndex", MODE="REMOVE", VALUE=items, **position)
    return None
