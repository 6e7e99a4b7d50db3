"""Laying the merged blocks on the canvas, among the drawn stacks that never ran."""

from collections.abc import Container, Iterator, Set
from itertools import count, pairwise
from typing import Any

from blocks.catalogue import CATALOGUE
from blocks.model import Stack as StackPart
from codegen.aligning import rising
from codegen.canonical import blocks_in, give_ids, write
from codegen.merge.building import Piece
from codegen.merge.comments import notes
from codegen.merge.drawing import Drawing, Json, member
from codegen.merge.parking import Parking, Stack, chain_of, gives_value, parked
from codegen.pairing import connected
from codegen.parser import is_disabled
from codegen.reading import decode
from codegen.saving import GAP, MARGIN, ROW


class Canvas:
    """`faulty` has the ids of drawn blocks that have errors, and `idle` those that stay though
    the Python does not show them."""

    def __init__(
        self, drawn: Drawing, edited: Drawing, faulty: Container[str], idle: Set[str]
    ) -> None:
        self._idle = idle
        self._drawn, self._edited, self._faulty = drawn, edited, faulty
        self._tops: list[Json] = member(drawn.data, "blocks").get("blocks", [])
        self._live = {block.id for block in drawn.blocks}
        self._standing: dict[int, Stack] = {}
        """The stack that takes the place of each drawn one, by its index."""
        self._new: list[Stack] = []
        self._loose: set[int] = set()
        self._shown: set[object] = set()

    def workspace(self, tops: list[Piece]) -> Json:
        """The saved workspace that has these top blocks, of which the first holds the body."""
        self._arrange(tops)
        _give_ids(tops, self._drawn.saved.keys())
        self._shown = {piece.saved.get("id") for top in tops for piece in top.walk()}
        stacks = []
        for n, top in enumerate(self._tops):
            if n in self._loose:
                stacks.append(top)
            elif stack := self._standing.get(n):
                stacks.append(self._joined(stack) | {k: top[k] for k in "xy" if k in top})
        kept, added = notes(self._drawn.data, self._edited.data)
        y = max(map(_bottom, [*stacks, *kept]), default=MARGIN - GAP) + GAP
        new = [self._joined(stack) for stack in self._new]
        for each in (*added, *new):
            each |= {"x": MARGIN, "y": y}
            y = _bottom(each) + GAP
        section = member(self._drawn.data, "blocks") or {"languageVersion": 0}
        data = self._drawn.data | {"blocks": section | {"blocks": [*stacks, *new]}}
        if kept or added or data.get("workspaceComments"):
            data["workspaceComments"] = [*kept, *added]
        give_ids(data)
        return data

    def _arrange(self, tops: list[Piece]) -> None:
        chains = [list(chain_of(top)) for top in self._tops]
        homes = {each.get("id"): n for n, chain in enumerate(chains) for each in chain}
        body = self._body(tops[0].inputs["DO"], homes) if self._edited.plain else []
        for piece in tops[self._edited.plain :]:
            home = homes.get(piece.old.id) if piece.old else None
            if home is None or home in self._standing:
                self._new.append([piece])
            else:
                self._standing[home] = [piece]
        self._new += body
        parking = Parking(self._drawn, [*self._standing.values(), *self._new], self._idle)
        parking.within_blocks()
        placed = set(tops)
        for n, chain in enumerate(chains):
            if n in self._standing and self._standing[n][0] in placed:
                rest = [parked(e, disable=True) for e in chain if e.get("id") not in self._live]
                parking.homeless += [rest] if rest else []
            elif any(each.get("id") in self._live for each in chain):
                parking.among(chain, self._standing.get(n))
            elif any(map(self._would_interfere, chain)):
                self._standing[n] = [parked(e, disable=self._would_interfere(e)) for e in chain]
            else:
                self._loose.add(n)
        parking.finish()
        self._new += parking.homeless

    def _would_interfere(self, block: Json) -> bool:
        """Whether a loose block must be disabled, since it would run or keep the rest from it."""
        if is_disabled(block):
            return False
        spec = CATALOGUE.get(str(block.get("type")))
        own = {key: value for key, value in block.items() if key != "next"}
        faulty = any(each["id"] in self._faulty or _holds_junk(each) for each in blocks_in(own))
        return self._edited.plain or spec is None or spec.top or faulty

    def _body(self, body: Stack, homes: dict[Any, int]) -> list[Stack]:
        """Parts a plain program into the stacks that it was drawn in. Returns those that are left,
        which must go below the others, since stacks run from the top down."""
        ranks = {block.id: n for n, block in enumerate(self._drawn.blocks)}
        known = [(p, p.old.id) for p in body if p.old and p.old.id in homes and self._drawn.plain]
        settled = {known[n][0]: homes[known[n][1]] for n in rising([ranks[k] for _, k in known])}
        stacks: list[Stack] = []
        places: dict[int, int] = {}
        """The drawn stack that each takes the place of."""
        for piece in body:
            home = settled.get(piece)
            moves_on = home is not None and places.get(len(stacks) - 1, home) != home
            if not stacks or moves_on or gives_value(piece) or gives_value(stacks[-1][-1]):
                stacks.append([])
            stacks[-1].append(piece)
            if home is not None:
                places[len(stacks) - 1] = home
        was = self._drawn.tops[0].inputs.get("DO")
        if was and not places and was[0].id in homes and self._drawn.plain:
            places[0] = homes[was[0].id]
        for n, stack in enumerate(stacks):
            if n not in places or places[n] in self._standing:
                return stacks[n:]
            self._standing[places[n]] = stack
        return []

    def _joined(self, stack: Stack) -> Json:
        blocks = [self._block(piece) for piece in stack]
        for above, below in pairwise(blocks):
            above["next"] = {"block": below}
        return blocks[0]

    def _block(self, piece: Piece) -> Json:
        block = {key: value for key, value in piece.saved.items() if key not in ("x", "y")}
        drawn = member(self._drawn.saved.get(piece.old.id), "inputs") if piece.old else {}
        inputs: Json = {}
        for name, stack in piece.inputs.items():
            was = member(drawn, piece.former.get(name, ""))
            if stack and _is_shadow(stack, was):
                inputs[name] = {"shadow": self._joined(stack)}
            elif stack:
                inputs[name] = self._hidden(was) | {"block": self._joined(stack)}
            elif piece.former.get(name) in drawn and connected(was) is None and "type" not in was:
                inputs[name] = {k: v for k, v in was.items() if v is None}
        if inputs or (
            piece.old and "inputs" in self._drawn.saved.get(piece.old.id, ()) and not drawn
        ):
            block["inputs"] = inputs
        if piece.inputs.get("STACK") and "hasStatements" in member(block, "extraState"):
            block["extraState"] = block["extraState"] | {"hasStatements": True}
        return block

    def _hidden(self, connection: Json) -> Json:
        """The shadow beneath a block, which shows again when the block is taken out."""
        shadow = member(connection, "shadow")
        if any(each["id"] in self._shown for each in blocks_in(shadow)):
            # It has become a block elsewhere, which has its ids.
            shadow = decode(write(shadow))
            for each in blocks_in(shadow):
                del each["id"]
        return {"shadow": shadow} if shadow else {}


def _holds_junk(block: Json) -> bool:
    held = map(connected, (block.get("next"), *member(block, "inputs").values()))
    return any(each is not None and "type" not in each for each in held)


def _is_shadow(stack: Stack, connection: Json) -> bool:
    """Whether a shadow is still in its input. It can hold nothing but shadows."""
    shadows = {each["id"]: each["type"] for each in blocks_in(member(connection, "shadow"))}
    pieces = (piece.saved for top in stack for piece in top.walk())
    return bool(shadows) and all(shadows.get(p.get("id")) == p.get("type") for p in pieces)


def _give_ids(tops: list[Piece], drawn: Container[str]) -> None:
    for piece in (each for top in tops for each in top.walk()):
        if piece.new and piece.new.id and not (piece.old and piece.old.id):
            keys = (piece.new.id + (f"+{n}" if n else "") for n in count())
            piece.saved["id"] = next(key for key in keys if key not in drawn)


def _bottom(top: Json) -> float:
    """How far down a stack or a comment reaches, erring towards too far."""
    y, height = (v if isinstance(v := top.get(k), int | float) else 0 for k in ("y", "height"))
    if "type" not in top:
        return y + (height or 2 * ROW)
    return y + ROW * sum(_rows(top))


def _rows(top: Json) -> Iterator[int]:
    yield 1
    for block in blocks_in(top):
        spec = CATALOGUE.get(str(block["type"]))
        stacks = sum(isinstance(part, StackPart) for part in spec.parts) if spec else 0
        state = member(block, "extraState")
        items = state.get(spec.items.key) if spec and spec.items else 0
        rows = max(len(member(block, "inputs")), int(items) if isinstance(items, float) else 0, 1)
        yield rows - 1 + stacks + ("next" in block) + bool(stacks)
