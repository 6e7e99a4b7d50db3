"""Which blocks differ between two workspaces.

A block's position on the canvas, its comment and whether it is collapsed make no difference. The
workspaces need not compile. `pairing` guesses which old block became which new one. Whatever it
guesses, a block that is not reported here has the same fields as its partner, and the same place.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from blocks.model import Choice
from codegen.aligning import rising
from codegen.diagnostics import printable, quoted
from codegen.diagrams.words import option
from codegen.pairing import Block, Pairs, former_inputs, pair, read_blocks
from codegen.tree import Node

_SHOWN = 80
_NUMBERS = ("math_number", "usher_numeral")

Kind = Literal["added", "removed", "changed", "moved", "disabled", "enabled"]


@dataclass(frozen=True)
class Place:
    """Where a removed block stood, in ids of the new workspace."""

    parent: str | None
    """The block that held it, or None if it stood free on the canvas."""
    input: str
    after: str | None = None
    """The nearest block above it in its stack that is still there. With none, it stood first."""


@dataclass(frozen=True)
class Change:
    """One block that differs. Its ids are those that `canonical.with_ids` keeps or gives."""

    kind: Kind
    """A block that differs in several ways has the first of: disabled or enabled, changed (in a
    field or by its mutator), moved (in its stack, or into another block)."""
    type: str
    words: str
    """Which block it is, for a person: `the number 90, in "defer" (was 60)`."""
    old: str | None
    """Its id in the old workspace, unless it was added."""
    new: str | None
    """Its id in the new workspace, unless it was removed."""
    old_statement: str | None
    """The id of the statement that it is, or is a value in, in the old workspace."""
    new_statement: str | None
    inner: bool = False
    """It was added or removed together with the block that holds it."""
    place: Place | None = None
    """For a removed block. An inner one has the place of the outermost that went with it."""


def changes(old: str, new: str) -> list[Change]:
    """The blocks that differ: the new workspace's in reading order, and then the removed ones.

    An empty text stands for no workspace. Raises `CompileError` for a text that is no workspace.
    """
    shapes: dict[object, int] = {}
    before, after = read_blocks(old, shapes), read_blocks(new, shapes)
    found = _changes(before, after, pair(before, after, by_id=True))
    if len(found) < 2:
        return found
    # In a file that a program has rebuilt, one id may name two blocks that have nothing in common.
    return min(found, _changes(before, after, pair(before, after, by_id=False)), key=len)


def _changes(before: list[Block], after: list[Block], pairs: Pairs) -> list[Change]:
    signed = set(_pair_numbers(after, pairs))
    settled = set(_settled(after, pairs))
    found = []
    for block in (each for each in after if each not in signed):
        old = pairs.get(block)
        if old is None:
            found.append(_change("added", None, block, pairs))
        elif old.disabled != block.disabled:
            found.append(_change("disabled" if block.disabled else "enabled", old, block, pairs))
        elif old.content != block.content:
            found.append(_change("changed", old, block, pairs))
        elif block not in settled:
            found.append(_change("moved", old, block, pairs))
    places = _places(before, pairs, settled)
    removed = (block for block in before if block not in pairs and block not in signed)
    return found + [_change("removed", block, None, pairs, places[block]) for block in removed]


def _pair_numbers(after: list[Block], pairs: Pairs) -> Iterator[Block]:
    """Pairs two numbers in one socket, even if other blocks hold them, as for 20.0 and 20.5.
    Gives the digits under a minus, which then count as a part of it."""
    for block in after:
        if (old := pairs.get(block)) is None:
            continue
        former = former_inputs(old, block)
        for name, stack in block.inputs.items():
            both = [*old.inputs.get(former.get(name, name), ()), *stack]
            digits = [held for each in both for held in each.inputs.get("NUM", ())]
            is_free = not any(each in pairs or each.disabled for each in (*both, *digits))
            if len(both) == 2 and is_free and all(map(_number, both)):
                pairs[both[0]], pairs[both[1]] = both[1], both[0]
                yield from digits


def _number(block: Block) -> str:
    """The number that a block spells out, if it does."""
    node = block.node
    if block.type in _NUMBERS:
        return _value(node)
    if block.type == "math_single" and node.fields.get("OP") == "NEG":
        held = block.inputs.get("NUM", ())
        return "".join(f"-{_number(each)}" for each in held if each.type == "usher_numeral")
    return ""


def _change(
    kind: Kind, old: Block | None, new: Block | None, pairs: Pairs, place: Place | None = None
) -> Change:
    block = new or old
    assert block is not None
    return Change(
        kind,
        block.type,
        _words(block) + (_was(old, new) if old and new else ""),
        old=old.id if old else None,
        new=new.id if new else None,
        old_statement=old.statement if old else None,
        new_statement=new.statement if new else None,
        inner=block not in pairs and block.parent is not None and block.parent not in pairs,
        place=place,
    )


def _words(block: Block) -> str:
    statement = block
    while statement.parent and statement.id != block.statement:
        statement = statement.parent
    return _named(block) + ("" if statement is block else f", in {_named(statement)}")


def _named(block: Block) -> str:
    if number := _number(block):
        return f"the number {number}"
    value = _value(block.node)
    if block.type == "text":
        return f"the text {value}"
    return f'"{block.node.label}"' + (f" ({value})" if value else "")


def _was(old: Block, new: Block) -> str:
    before, now = (_number(each) or _value(each.node) for each in (old, new))
    return f" (was {before or 'empty'})" if before != now else ""


def _value(node: Node) -> str:
    """What is typed and chosen in a block."""
    if node.type == "math_number":
        return str(node.number)
    if node.type == "text":
        return quoted(node.fields.get("TEXT", ""))
    choices = {part.name for part in node.spec.parts if isinstance(part, Choice)}
    said = (
        option(node, value) or value.lower().replace("_", " ") if name in choices else value
        for name, value in node.fields.items()
    )
    return shortened(", ".join(filter(None, said)))


def shortened(text: str) -> str:
    """Fit for one line of a list of changes."""
    return printable(text[:_SHOWN]) + ("…" if len(text) > _SHOWN else "")


def _settled(after: list[Block], pairs: Pairs) -> Iterator[Block]:
    """The new blocks that stand where their partners stood."""
    for block in after:
        if (old := pairs.get(block)) is None:
            continue
        if block.parent is None and old.parent is None:
            yield block
        for name, stack in block.inputs.items():
            positions = {each: n for n, each in enumerate(old.inputs.get(name, ()))}
            stayed = [each for each in stack if pairs.get(each) in positions]
            yield from (stayed[n] for n in rising([positions[pairs[each]] for each in stayed]))


def _places(before: list[Block], pairs: Pairs, settled: set[Block]) -> dict[Block, Place]:
    places = {block: Place(None, "") for block in before if block.parent is None}
    for block in before:
        holder = pairs.get(block)
        for name, stack in block.inputs.items():
            place = Place(holder.id, name) if holder else places[block]
            for each in stack:
                places[each] = place
                if holder and pairs.get(each) in settled:
                    place = Place(holder.id, name, pairs[each].id)
    return places
