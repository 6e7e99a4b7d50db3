"""Putting back the drawn blocks that make no Python, so that none of them is lost."""

from collections.abc import Container, Iterator, Set
from itertools import groupby

from blocks.catalogue import CATALOGUE
from codegen.aligning import rising
from codegen.merge.building import Piece
from codegen.merge.drawing import Drawing, Json, member
from codegen.pairing import connected
from codegen.parser import is_disabled

Stack = list[Piece]


def chain_of(block: Json | None) -> Iterator[Json]:
    """A saved block and those below it."""
    while block is not None:
        yield block
        block = connected(block.get("next"))


def parked(block: Json, *, disable: bool = False) -> Piece:
    """A saved block as it is, with all that it holds."""
    saved = {key: value for key, value in block.items() if key != "next"}
    if disable and not is_disabled(saved):
        saved["disabledReasons"] = ["MANUALLY_DISABLED"]
    return Piece(saved)


def gives_value(piece: Piece) -> bool:
    block = piece.new or piece.old
    return block is not None and block.node.output is not None


def _ends_stack(piece: Piece) -> bool:
    """Whether the editor can attach nothing below a block."""
    spec = CATALOGUE.get(str(piece.saved.get("type")))
    return gives_value(piece) or bool(spec and spec.ends)


class Parking:
    """A disabled block stays by its neighbours, or else in its input, or else on the canvas."""

    def __init__(self, drawn: Drawing, stacks: list[Stack], idle: Set[str]) -> None:
        self._drawn = drawn
        self._stacks = list(stacks)
        self._inputs: dict[tuple[str, str], Stack] = {}
        """What has become of each input of a drawn block."""
        for piece in (each for stack in stacks for top in stack for each in top.walk()):
            for name, was in piece.former.items():
                if piece.old:
                    self._inputs[piece.old.id, was] = piece.inputs.setdefault(name, [])
            self._stacks += piece.inputs.values()
        self._places = {
            piece.old.id: (stack, n)
            for stack in self._stacks
            for n, piece in enumerate(stack)
            if piece.old
        }
        self._idle = idle - self._places.keys()
        self._live = {block.id for block in drawn.blocks} - self._idle
        self._added: dict[int, dict[int, Stack]] = {}
        """For a stack's identity, the blocks that go in before each index."""
        self.homeless: list[Stack] = []

    def within_blocks(self) -> None:
        for block in self._drawn.blocks:
            for name, connection in member(self._drawn.saved.get(block.id), "inputs").items():
                held = list(chain_of(connected(connection)))
                stack = self._inputs.get((block.id, name))
                if name in block.node.stacks:
                    self.among(held, stack)
                elif held and held[0].get("id") not in self._live:
                    if stack == []:
                        self._add(stack, 0, [parked(each) for each in held])
                    else:
                        self.homeless.append([parked(each, disable=True) for each in held])

    def among(self, drawn: list[Json], stack: Stack | None) -> None:
        """Places what does not run of a drawn stack, which has become `stack`."""
        runs = [(live, list(run)) for live, run in groupby(drawn, self._is_live)]
        if all(live for live, _ in runs):
            return
        settled = self._settled(drawn, stack)
        at = 0
        for n, (live, run) in enumerate(runs):
            if live:
                at = max([at, *(self._places[b["id"]][1] + 1 for b in run if b["id"] in settled)])
                continue
            pieces = [parked(each, disable=each.get("id") not in self._idle) for each in run]
            above = self._places.get(runs[n - 1][1][-1]["id"]) if n else None
            below = self._places.get(runs[n + 1][1][0]["id"]) if n + 1 < len(runs) else None
            if above and below and above[0] is below[0] and above[1] + 1 == below[1]:
                self._add(*below, pieces)
            elif stack is not None:
                self._add(stack, at, pieces, was_below=runs[n - 1][1][-1] if n else None)
            elif above:
                self._add(above[0], above[1] + 1, pieces)
            elif below:
                self._add(*below, pieces)
            else:
                self.homeless.append(pieces)

    def _is_live(self, block: Json) -> bool:
        return block.get("id") in self._live

    def _settled(self, drawn: list[Json], stack: Stack | None) -> Container[str]:
        places = (
            (each["id"], self._places.get(each["id"])) for each in drawn if self._is_live(each)
        )
        stayed = [(key, place[1]) for key, place in places if place and place[0] is stack]
        return {stayed[n][0] for n in rising([index for _, index in stayed])}

    def _add(self, stack: Stack, index: int, pieces: Stack, was_below: Json | None = None) -> None:
        last = stack[-1] if stack and index == len(stack) else None
        if last and _ends_stack(last) and last.saved["type"] != (was_below or {}).get("type"):
            index -= 1
        below = stack[index] if index < len(stack) else None
        if below and (gives_value(below) or _ends_stack(pieces[-1])):
            self.homeless.append(pieces)
        else:
            self._added.setdefault(id(stack), {}).setdefault(index, []).extend(pieces)

    def finish(self) -> None:
        for stack in self._stacks:
            if added := self._added.pop(id(stack), None):
                places = range(len(stack) + 1)
                stack[:] = [p for n in places for p in (*added.get(n, ()), *stack[n : n + 1])]
