"""Python that someone has typed in the editor, and that has not become blocks.

It is kept in the draft's annex, so whatever saves, restores or exports a draft takes it along.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from codegen import CompileError
from codegen.aligning import differing
from codegen.annex import annex_of, read_annex, with_whole_annex

PART = "unapplied"

_TYPED, _BETWEEN, _DRAWN = "<<<<<<< typed\n", "=======\n", ">>>>>>> in the blocks\n"


class Unapplied(Struct):
    text: str
    begun_from: str
    """The blocks' Python, of which the text is an edit."""


def of(workspace: str) -> Unapplied | None:
    # Most workspaces have none, and are spared the decoding.
    if f'"{PART}"' in workspace:
        with suppress(CompileError):
            return next(iter(read_annex(workspace, PART, Unapplied)), None)
    return None


def without(workspace: str) -> str:
    """The workspace as a version may hold it."""
    if not of(workspace):
        return workspace
    return with_whole_annex(workspace, annex_of(workspace) | {PART: []})


class _Edit(NamedTuple):
    """Lines that stand in place of those from `start` to before `end`."""

    start: int
    end: int
    lines: list[str]
    is_typed: bool


def caught_up(typed: Unapplied, python: str) -> tuple[str, int]:
    """The text with the changes that have led from `begun_from` to `python`, and the number of
    places that both have changed. There it has both, between markers that are no valid Python."""
    base = _lines(typed.begun_from)
    edits = [*_edits(base, _lines(typed.text), True), *_edits(base, _lines(python), False)]
    out: list[str] = []
    done = clashes = 0
    for start, end, group in _overlapping(edits):
        sides = [[each for each in group if each.is_typed == side] for side in (True, False)]
        mine, theirs = (_edited(base, start, end, side) for side in sides)
        out += base[done:start]
        if all(sides) and mine != theirs:
            out += [_TYPED, *mine, _BETWEEN, *theirs, _DRAWN]
            clashes += 1
        else:
            out += mine if sides[0] else theirs
        done = end
    return "".join(out + base[done:]), clashes


def _lines(text: str) -> list[str]:
    # `splitlines` would also split at characters that may stand inside a string.
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")]


def _edits(old: list[str], new: list[str], is_typed: bool) -> Iterator[_Edit]:
    for was, now in differing(old, new):
        yield _Edit(was.start, was.stop, new[now], is_typed)


def _overlapping(edits: Iterable[_Edit]) -> list[tuple[int, int, list[_Edit]]]:
    """The edits in groups that share a line, or that insert at the same place."""
    groups: list[tuple[int, int, list[_Edit]]] = []
    for edit in sorted(edits):
        if groups and (edit.start < groups[-1][1] or edit.end == groups[-1][0]):
            start, end, group = groups.pop()
            group.append(edit)
            groups.append((start, max(end, edit.end), group))
        else:
            groups.append((edit.start, edit.end, [edit]))
    return groups


def _edited(base: list[str], start: int, end: int, edits: list[_Edit]) -> list[str]:
    out: list[str] = []
    for edit in edits:
        out += base[start : edit.start] + edit.lines
        start = edit.end
    return out + base[start:end]
