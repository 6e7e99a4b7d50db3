"""Building what the edited Python says out of the drawn blocks, wherever one fits."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from codegen.merge.drawing import Drawing, Json, is_flat, is_place, is_statement, member
from codegen.merge.twins import Filling, Twins
from codegen.pairing import Block, Pairs, former_inputs

_HELD = ("inputs", "next")
_OF_ITS_TYPE = ("type", "fields", "extraState", "inline")


@dataclass(slots=True, eq=False)
class Piece:
    """A block of the merged workspace, not yet joined to those around it."""

    saved: Json
    old: Block | None = None
    """The drawn block that it was. With neither this nor `new`, it does not run."""
    new: Block | None = None
    """The edited block that it stands for."""
    inputs: dict[str, list["Piece"]] = field(default_factory=dict)
    former: dict[str, str] = field(default_factory=dict)
    """For each input that the drawn block had too, its name there."""

    def walk(self, *, stacks: bool = True) -> Iterator["Piece"]:
        pending = [self]
        while pending:
            piece = pending.pop()
            yield piece
            for held in reversed(piece.inputs.values()):
                pending += (each for each in reversed(held) if stacks or each.is_value)

    @property
    def is_value(self) -> bool:
        """Whether it runs, and is in a socket."""
        block = self.new or self.old
        return block is not None and not is_statement(block)


class Builder:
    """`as_edited` has the ids of edited statements that must take the converter's form."""

    def __init__(
        self, drawn: Drawing, edited: Drawing, twins: Twins, pairs: Pairs, as_edited: Container[str]
    ) -> None:
        self._drawn, self._edited = drawn, edited
        self._twins, self._pairs = twins, pairs
        self._as_edited = as_edited
        self._spent: set[Block] = set()
        """The spares and wrappers that have been given a place."""

    def build(self, new: Block, spare: Block | None = None) -> Piece:
        """`spare` is a drawn block that stood where this one does, and has no other use."""
        echo = self._pairs.get(new)
        old = self._twins.drawn.get(echo) if echo else None
        if old is None:
            if spare and spare.type == new.type and spare not in self._spent:
                self._spent.add(spare)
                return self._changed(spare, None, new)
            return self._changed(None, None, new)
        free = new.statement not in self._as_edited
        filling = self._twins.filling(old, new) if free and old.id and new.id else None
        piece = self._kept(old, filling) if filling else self._changed(old, echo, new)
        piece.new = new
        if new.node.spec.starts == "function":
            if is_place(piece.saved.get("data")):
                del piece.saved["data"]
            piece.saved |= {k: v for k, v in self._edited.saved[new.id].items() if k == "data"}
        wrapper = self._twins.wrappers.get(old)
        if wrapper and free and wrapper not in self._spent and self._stays(old, new):
            self._spent.add(wrapper)
            inputs = {name: [piece] for name in wrapper.inputs}
            return Piece(self._own(wrapper), wrapper, None, inputs, {n: n for n in inputs})
        return piece

    def _stays(self, old: Block, new: Block) -> bool:
        """Whether a value is of the same type, in the same block."""
        holder = self._twins.echoed[old].parent
        return self._pairs[new].type == new.type and self._pairs.get(holder or old) is new.parent

    def _own(self, old: Block) -> Json:
        return {k: v for k, v in self._drawn.saved.get(old.id, {}).items() if k not in _HELD}

    def _kept(self, old: Block, filling: Filling) -> Piece:
        if new := filling.blocks.get(old):
            return self.build(new)
        names = [*old.node.sockets, *old.node.stacks]
        piece = Piece(self._own(old), old)
        for name in names:
            drawn = old.inputs.get(name, [])
            if (old, name) in filling.inputs:
                piece.inputs[name] = self._stack(filling.inputs[old, name], drawn)
            else:
                piece.inputs[name] = self._nested([self._kept(each, filling) for each in drawn])
        piece.former = {n: n for n in (*names, *member(self._drawn.saved[old.id], "inputs"))}
        return piece

    def _changed(self, old: Block | None, echo: Block | None, new: Block) -> Piece:
        saved = {k: v for k, v in self._edited.saved.get(new.id, {}).items() if k not in _HELD}
        piece = Piece(saved, old, new)
        for key in ("icons", "x", "y"):
            saved.pop(key, None)
        names = [*new.node.sockets, *new.node.stacks]
        if old and old.id and new.id:
            piece.saved = self._updated(old, echo, new, saved)
        if old and (old.type == new.type or not new.parent or is_statement(new)):
            former = former_inputs(echo if echo and echo.type == old.type else old, new)
            piece.former = {name: former.get(name, name) for name in names}
            if new.type == "controls_if" and not member(piece.saved, "extraState").get("hasElse"):
                del piece.former["ELSE"]
        for name in names:
            was, edited = piece.former.get(name, ""), new.inputs.get(name, [])
            drawn = old.inputs.get(was, []) if old else []
            if old and echo and self._is_still_empty(old, echo, was, new, edited):
                edited = []
            piece.inputs[name] = self._stack(edited, drawn)
        return piece

    def _is_still_empty(
        self, old: Block, echo: Block, name: str, new: Block, edited: list[Block]
    ) -> bool:
        """Whether a value is only what the drawn block's empty socket was written as."""
        if not old.type == echo.type == new.type or new.statement in self._as_edited:
            return False
        before, after = ([b.shape for b in each] for each in (echo.inputs.get(name, []), edited))
        return name in old.node.sockets and name not in old.inputs and before == after

    def _updated(self, old: Block, echo: Block | None, new: Block, edited: Json) -> Json:
        """The drawn block with the fields and the mutation of the edited one."""
        saved = self._own(old)
        if old.node.broken and not old.node.comment:
            saved.pop("icons", None)
        if old.type != new.type or old.node.broken:
            kept = {k: v for k, v in saved.items() if k not in _OF_ITS_TYPE}
            return edited | kept
        fields: dict[str, Any] = dict(member(saved, "fields"))
        for name, value in member(edited, "fields").items():
            before, after = (b.node.fields.get(name, b.node.number) for b in (old, new))
            if before != after:
                fields[name] = value
        if fields:
            saved["fields"] = fields
        alike = echo and echo.type == old.type and echo.node.items == old.node.items
        was = self._twins.echo.state(echo.node) if echo and alike else self._drawn.state(old.node)
        if was != self._edited.state(new.node) or new.statement in self._as_edited:
            saved.pop("extraState", None)
            saved |= {k: v for k, v in edited.items() if k == "extraState"}
        return saved

    def _stack(self, edited: list[Block], drawn: list[Block]) -> list[Piece]:
        lone = (
            len(drawn) == len(edited) == 1 and self._twins.echoed.get(drawn[0]) not in self._pairs
        )
        return self._nested([self.build(each, drawn[0] if lone else None) for each in edited])

    def _nested(self, pieces: list[Piece]) -> list[Piece]:
        """Puts back into each outside call what is written below it. Nothing tells where its branch
        ends, so a drawn statement stays on its side of that end."""
        ends: dict[Block, int] = {}
        for n, piece in enumerate(pieces):
            for call in chain(
                self._drawn.calls_around(piece.old), self._edited.calls_around(piece.new)
            ):
                ends[call] = n
        stack: list[Piece] = []
        opened = [(len(pieces), stack)]
        for n, piece in enumerate(pieces):
            while opened[-1][0] < n:
                opened.pop()
            opened[-1][1].append(piece)
            if (block := piece.new or piece.old) and is_flat(block.node):
                end = ends.get(piece.old or block, n)
                # New lines at the end of the branch join it, if the converter put them there.
                while end < ends.get(block, n) and not pieces[end + 1].old:
                    end += 1
                opened.append((end, piece.inputs.setdefault("OK", [])))
        return stack
