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
from codegen.pairing import Block, Pairs, pair, read_blocks
from codegen.tree import Node

_SHOWN = 80
_LITERALS = {"math_number": "number", "text": "text"}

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
    settled = set(_settled(after, pairs))
    found = []
    for block in after:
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
    removed = (block for block in before if block not in pairs)
    return found + [_change("removed", block, None, pairs, places[block]) for block in removed]


def _change(
    kind: Kind, old: Block | None, new: Block | None, pairs: Pairs, place: Place | None = None
) -> Change:
    block = new or old
    assert block is not None
    return Change(
        kind,
        block.type,
        _words(block) + (_was(old.node, new.node) if old and new else ""),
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
    return _named(block.node) + ("" if statement is block else f", in {_named(statement.node)}")


def _named(node: Node) -> str:
    value = _value(node)
    if noun := _LITERALS.get(node.type):
        return f"the {noun} {value}"
    return f'"{node.label}"' + (f" ({value})" if value else "")


def _was(old: Node, new: Node) -> str:
    if old.type != new.type:
        return f" (was {_named(old)})"
    return f" (was {_value(old) or 'empty'})" if _value(old) != _value(new) else ""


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
