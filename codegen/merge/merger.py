"""Merging converted Python into a workspace, and making sure of the result."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from blocks.contract import Contract
from codegen.canonical import give_ids, write_within_limit
from codegen.compiler import Compiled
from codegen.convert import Converted, convert
from codegen.diagnostics import CompileError, Problems, refuse
from codegen.merge.building import Builder, Piece
from codegen.merge.canvas import Canvas
from codegen.merge.comments import comment_on
from codegen.merge.drawing import Drawing, code_lines, is_code
from codegen.merge.naming import Names
from codegen.merge.tracing import traced
from codegen.merge.twins import Twins
from codegen.pairing import Block, Pairs
from codegen.parser import parse
from codegen.reading import decode
from codegen.renames import respelled
from codegen.sourcemap import Position, Span

_TRIES = 3


class Merged(Converted):
    """A workspace that means what some Python says, and keeps all it can of an older one."""


def merged(base: str, converted: Converted) -> Merged:
    """`base` need not compile, and an empty one is no workspace. Raises `CompileError` if it is not
    a workspace at all, or if the result would be past a limit."""
    if not base.strip():
        return Merged(converted.compiled, converted.places)
    return _Merger(base, converted).merged()


class _Merger:
    def __init__(self, base: str, converted: Converted) -> None:
        self.contract = contract = converted.compiled.contract
        self.places = converted.places
        self.shapes: dict[object, int] = {}
        self.before = _compiled(base, contract)
        problems = Problems()
        if self.before is None:
            parse(base, problems)  # It refuses what is no workspace.
        data = decode(base)
        if give_ids(data):
            base = write_within_limit(data)
            self.before = self.before and Compiled(base, contract)
        if self.before:
            workspace = self.before.analysis.workspace
        else:
            workspace = parse(respelled(base, contract), problems)
        self.faulty = {each.block_id for each in problems.errors}
        self.drawn = Drawing(data, workspace, self.before, self.shapes)
        self.names = Names(data, workspace)
        self.edited = self._renamed(converted.compiled)

    def _renamed(self, compiled: Compiled) -> Drawing:
        data, changed = self.names.given(compiled.text, compiled.analysis.workspace)
        if changed:
            compiled = Compiled(write_within_limit(data), self.contract)
        return Drawing(data, compiled.analysis.workspace, compiled, self.shapes)

    def merged(self) -> Merged:
        before, wanted = self.before, self.edited.python
        echo = self._echo(before) if before and before.python != wanted else None
        if before and wanted in (before.python, echo and echo.python):
            return Merged(before, self._unchanged_places())
        faithful = before and echo and code_lines(echo.python) == code_lines(before.python)
        twins = Twins(self.drawn, echo if echo and faithful else self.drawn)
        pairs = traced(twins.echo, self.edited)
        as_edited: set[str] = set()
        for _ in range(_TRIES):
            result, wrong = self._attempt(twins, pairs, as_edited)
            if result:
                return result
            if wrong <= as_edited:
                break
            as_edited |= wrong
        # In the converter's own forms the blocks say just what it made them say.
        twins.idle.clear()
        everything = {block.id for block in self.edited.blocks}
        for each in (pairs, {}):
            if result := self._attempt(twins, each, everything)[0]:
                return result
        raise refuse(
            "This Python cannot be joined with the blocks that are loose or disabled.",
            "Delete those that you do not need, and apply it again.",
        )

    def _echo(self, before: Compiled) -> Drawing | None:
        """What the drawn blocks' own Python converts to."""
        with suppress(CompileError):
            return self._renamed(convert(before.python, self.contract).compiled)
        return None

    def _attempt(
        self, twins: Twins, pairs: Pairs, as_edited: Container[str]
    ) -> tuple[Merged | None, set[str]]:
        """The merged workspace if it says what is wanted, or else the edited statements that it has
        got wrong. A form can stop fitting once the blocks in it have changed."""
        builder = Builder(self.drawn, self.edited, twins, pairs, as_edited)
        tops = [builder.build(top) for top in self.edited.tops]
        comment_on(tops, self.drawn, self.edited)
        data = Canvas(self.drawn, self.edited, self.faulty, twins.idle).workspace(tops)
        self.names.declare(data)
        meant = dict(_meanings(tops))
        try:
            compiled = Compiled(write_within_limit(data), self.contract)
        except CompileError as error:
            blamed = {each.block_id for each in error.diagnostics if each.severity == "error"}
            if blamed == {""}:
                raise
            return None, {meant[key].statement for key in blamed if key in meant}
        if code_lines(compiled.python) == code_lines(self.edited.python):
            places = {key: self.places[new.id] for key, new in meant.items() if new.id}
            return Merged(compiled, places), set()
        statements = {p.saved.get("id", ""): p.new.id for t in tops for p in t.walk() if p.new}
        got = _lines(compiled.python, compiled.source_map.spans, statements)
        wanted = _lines(
            self.edited.python, self.edited.spans, {key: key for key in statements.values()}
        )
        return None, {key for key in {*got, *wanted} if got[key] != wanted[key]}

    def _unchanged_places(self) -> dict[str, Position]:
        echoed = Twins(self.drawn, self.edited).echoed
        places: dict[str, Position] = {}
        for block in self.drawn.blocks:
            place = self.places.get(echoed[block].id) if block in echoed else None
            if place := place or (places.get(block.parent.id) if block.parent else None):
                places[block.id] = place
        return places


def _compiled(text: str, contract: Contract | None) -> Compiled | None:
    with suppress(CompileError):
        return Compiled(text, contract)
    return None


def _meanings(pieces: Iterable[Piece], around: Block | None = None) -> Iterator[tuple[str, Block]]:
    """Each merged block's id, with the edited block that it stands for or is a part of."""
    for piece in pieces:
        if (piece.new or piece.old) and (new := piece.new or around):
            yield piece.saved.get("id", ""), new
            for held in piece.inputs.values():
                yield from _meanings(held, new)


def _lines(
    python: str, spans: Sequence[Span], keys: Mapping[str, str]
) -> defaultdict[str, list[str]]:
    """The lines of code of these statements, each without those of the others that it holds."""
    owners: dict[int, str] = {}
    for span in reversed(spans):
        if span.statement and span.block_id in keys:
            owners |= dict.fromkeys(range(span.start[0], span.end[0] + 1), keys[span.block_id])
    lines = defaultdict(list)
    for number, line in enumerate(python.split("\n"), 1):
        if number in owners and is_code(line):
            lines[owners[number]].append(line)
    return lines
