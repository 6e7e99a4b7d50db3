"""Bringing someone's Python up to date with a workspace, and keeping their way of writing it."""

from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import pairwise

from codegen.compiler import Compiled
from codegen.convert import convert, python_text
from codegen.diagnostics import CompileError
from codegen.emit.module import NOTICE
from codegen.files import PythonFile


def as_own_python(target: Compiled) -> str:
    """The workspace's Python as a file for people to edit, so without the notice against that."""
    return _without_notice(target.python)


def patched(file: PythonFile, target: Compiled) -> str | None:
    """The file's text with the target's Python in place of just the statements that differ, or
    None if that would not mean the same as the target."""
    text = "\n".join(_lines(file, target))
    if NOTICE not in file.python:
        text = _without_notice(text)
    with suppress(CompileError, UnicodeError):
        # Through bytes, since the file may declare an encoding that is not the one it gets.
        if convert(python_text(text.encode()), target.contract).compiled.python == target.python:
            return text
    return None


def _without_notice(python: str) -> str:
    return python.replace(f'\n\n{NOTICE}\n"""', '"""', 1)


def _lines(file: PythonFile, target: Compiled) -> Iterator[str]:
    """A merge of three texts: `old` is what the compiler makes of `own`, and `new` is the aim."""
    own, old, new = (it.split("\n") for it in (file.python, file.compiled.python, target.python))
    starts = _starts(file, old, own)
    alike = SequenceMatcher(None, old, new).get_matching_blocks()
    cuts = [(0, 0, 0)]
    for at_old, at_new, size in alike:
        for n in range(size + 1):
            if (at_own := starts.get(at_old + n, -1)) >= cuts[-1][0]:
                cuts.append((at_own, at_old + n, at_new + n))
    for one, other in pairwise([*cuts, (len(own), len(old), len(new))]):
        kept, was, now = (text[a:b] for text, a, b in zip((own, old, new), one, other, strict=True))
        if was == now:
            yield from kept
        else:
            yield from now
            if now and now[-1] and kept and not kept[-1]:
                yield ""


def _starts(file: PythonFile, old: list[str], own: list[str]) -> dict[int, int]:
    """The index in `own` of each statement of `old`, by its index there."""
    places = file.converted.places
    return {
        _with_comments(old, span.start[0]): _with_comments(own, places[span.block_id][0])
        for span in file.compiled.source_map.spans
        if span.statement and span.block_id in places
    }


def _with_comments(lines: list[str], line: int) -> int:
    """The index of the first of the comment lines that stand right above this line."""
    index = line - 1
    while index and lines[index - 1].lstrip().startswith("#"):
        index -= 1
    return index
