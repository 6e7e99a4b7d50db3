"""How two workspaces differ, in the lines that the editor's dialogs and pages show."""

from contextlib import suppress
from typing import Literal

from msgspec import Struct

from codegen import Compiled, CompileError
from codegen.aligning import differing
from codegen.annex import annexed
from codegen.changes import Change, changes
from tickets.editor.checking import in_words
from tickets.publishing import unapplied, versions
from tickets.publishing.service import compile_for

MAX_LISTED = 50
_AROUND = 4
"""How many unchanged lines are shown on each side of a change."""

Tone = Literal["plain", "good", "warning", "error", "added", "removed"]
_DIFF_TONES: dict[str, Tone] = {"+": "added", "-": "removed"}
_CHANGE_TONES: dict[str, Tone] = {"added": "added", "removed": "removed"}


class Line(Struct):
    text: str
    tone: Tone = "plain"


class Difference(Struct):
    python: list[Line]
    """Never empty. If either workspace does not compile, it says why, lists the blocks, and
    ends with all the Python that the new one has."""
    blocks: list[Change]


def difference(old: str, new: str | Compiled, names: tuple[str, str]) -> Difference:
    """What `new` changes in `old`. An empty text stands for no workspace, and neither need compile.

    `names` begin a sentence about each, such as "The active version" and "Your draft".
    """
    compiled = None
    if isinstance(new, Compiled):
        compiled, new = new, new.text
    blocks: list[Change] = []
    with suppress(CompileError):  # One of them is no workspace at all, which is said below.
        blocks = changes(old and versions.present(old), new and versions.present(new))
    pythons, faults = [], []
    for name, workspace, known in zip(names, (old, new), (None, compiled), strict=True):
        try:
            pythons.append((known or compile_for(None, workspace)).python if workspace else "")
        except CompileError as error:
            why = in_words(error.diagnostics[0])
            faults.append(Line(f"{name} does not compile, so it has no Python. {why}", "warning"))
            pythons.append("")
    typed = _typed(old, new, names)
    if faults:
        whole = [Line(f" {text}") for text in pythons[1].splitlines()]
        return Difference(faults + listed(blocks) + whole + typed, blocks)
    lines = _diff(*pythons) or [Line("The Python is the same.")]
    return Difference(lines + _annex(old, new) + typed, blocks)


def listed(blocks: list[Change]) -> list[Line]:
    """A line for each block, but for those that came or went with the block that holds them."""
    outer = [each for each in blocks if not each.inner]
    lines = [
        Line(f"{each.kind.capitalize()}: {each.words}", _CHANGE_TONES.get(each.kind, "plain"))
        for each in outer[:MAX_LISTED]
    ]
    if len(outer) > MAX_LISTED:
        lines.append(Line(f"And {len(outer) - MAX_LISTED:,} more."))
    return lines


def _annex(old: str, new: str) -> list[Line]:
    """Pins change neither a block nor the Python, but they are someone's work."""
    before, after = (
        annexed(versions.present(each), but=unapplied.PART) if each else set()
        for each in (old, new)
    )
    counts = f"{len(after - before)} added, {len(before - after)} removed"
    return [Line(f"Pinned examples and acknowledgements: {counts}.")] if before != after else []


def _typed(old: str, new: str, names: tuple[str, str]) -> list[Line]:
    """What each has in the Python tab that its blocks lack, unless both have the same."""
    lines: list[Line] = []
    both = unapplied.of(old), unapplied.of(new)
    for name, typed in zip(names, both, strict=True):
        if typed and both[0] != both[1]:
            lines.append(Line(f"{name} has Python that is typed and not applied:", "warning"))
            lines += _diff(typed.begun_from, typed.text)
    return lines


def _diff(old: str, new: str) -> list[Line]:
    before, after = old.splitlines(), new.splitlines()
    lines: list[Line] = []
    done = 0
    for was, now in differing(before, after):
        same = _signed(" ", before[done : was.start])
        if not lines:
            same = same[-_AROUND:]
        elif len(same) > 2 * _AROUND:
            same[_AROUND:-_AROUND] = [Line("  ⋮")]
        lines += same + _signed("-", before[was]) + _signed("+", after[now])
        done = was.stop
    return lines and lines + _signed(" ", before[done : done + _AROUND])


def _signed(sign: str, texts: list[str]) -> list[Line]:
    return [Line(sign + text, _DIFF_TONES.get(sign, "plain")) for text in texts]
