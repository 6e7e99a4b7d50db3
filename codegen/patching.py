"""Bringing someone's Python up to date with a workspace, and keeping their way of writing it.

It is a merge of three texts: `own` is the file, `old` is what the compiler makes of that, and `new`
is the aim. The merge guesses, so its result counts only if it converts to `new`.
"""

import re
import tokenize
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from io import BytesIO, StringIO
from itertools import chain, repeat

from codegen.aligning import differing
from codegen.compiler import Compiled
from codegen.convert import convert, python_text
from codegen.diagnostics import CompileError
from codegen.emit.module import NOTICE
from codegen.files import PythonFile

_CLAUSE = re.compile(r"(else|elif|except|try)\b")
_IMPORT = re.compile(r"import \w+$|from [\w.]+ import ")
_STEP = "    "
_NOT_CODE = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


@dataclass(frozen=True)
class _Unit:
    """A simple statement, or the first line of a compound one, however many lines it takes."""

    indent: int
    comments: tuple[str, ...]
    """The comment lines right above it. Like `code`, they lack the indent."""
    code: tuple[str, ...]
    first: int = field(compare=False)
    """The index of the first line of `code`."""
    tail: str = field(compare=False)
    """The comment at its end, with the spaces before that."""

    @property
    def lines(self) -> range:
        return range(self.first - len(self.comments), self.first + len(self.code))

    def written(self, space: str) -> list[str]:
        margin = space * self.indent
        *lines, last = (margin + each for each in (*self.comments, *self.code))
        return [*lines, last + self.tail]


def as_own_python(target: Compiled) -> str:
    """The workspace's Python as a file for people to edit, so without the notice against that."""
    return target.python.replace(f'\n\n{NOTICE}\n"""', '"""', 1)


def patched(file: PythonFile, target: Compiled) -> bytes | None:
    """The file with the target's Python in place of just the statements that differ, or None if
    that would not mean the same as the target."""
    if file.python == file.compiled.python:
        return _saved_like(file, target.python)
    if file.python == as_own_python(file.compiled):
        return rewritten(file, target)
    with suppress(CompileError, UnicodeError):
        data = _saved_like(file, _Merge(file, target).text())
        if convert(python_text(data), target.contract).compiled.python == target.python:
            return data
    return None


def rewritten(file: PythonFile, target: Compiled) -> bytes:
    """The file with none of its own text left, and so with no line that declares an encoding."""
    return _saved_like(file, as_own_python(target))


def _saved_like(file: PythonFile, python: str) -> bytes:
    """With the file's line ends and byte order mark, and in the encoding that the text declares."""
    old = file.path.read_bytes()
    python = python.replace("\n", "\r\n") if b"\r\n" in old else python
    mark = BOM_UTF8 if old.startswith(BOM_UTF8) else b""
    return mark + python.encode(tokenize.detect_encoding(BytesIO(python.encode()).readline)[0])


def _units(python: str) -> Iterator[_Unit]:
    lines = python.split("\n")
    start, end, done = None, 0, 0
    for token in tokenize.generate_tokens(StringIO(python).readline):
        if token.type == tokenize.NEWLINE and start:
            first, indent, last = start[0] - 1, start[1], token.start[0] - 1
            top = first
            while top > done and lines[top - 1].lstrip().startswith("#"):
                top -= 1
            comments = tuple(each.lstrip() for each in lines[top:first])
            margin = lines[first][:indent]
            code = (each.removeprefix(margin) for each in (*lines[first:last], lines[last][:end]))
            yield _Unit(indent, comments, tuple(code), first, lines[last][end:])
            start, done = None, last + 1
        elif token.type not in (*_NOT_CODE, tokenize.NEWLINE):
            start, end = start or token.start, token.end[1]


def _is_import(unit: _Unit) -> bool:
    return bool(_IMPORT.match(unit.code[0]))


class _Merge:
    def __init__(self, file: PythonFile, target: Compiled) -> None:
        self._slots = [[line] for line in file.python.split("\n")]
        """What each line of the file becomes."""
        self._own = list(_units(file.python))
        indented = (self._slots[it.first][0][: it.indent] for it in self._own if it.indent)
        self._step = next(indented, _STEP)
        """What the file indents with."""
        old, new = (list(_units(each.python))[1:] for each in (file.compiled, target))
        self._old, self._new = ([it for it in each if not _is_import(it)] for each in (old, new))
        self._imports = [each for each in new if _is_import(each) and each not in old]
        self._sources = self._find_sources(file)

    def _find_sources(self, file: PythonFile) -> dict[int, _Unit]:
        """The unit of `own` that each of `old` came from, by its index there."""
        places = file.converted.places
        spans = (it for it in file.compiled.source_map.spans if it.statement)
        line_of = {it.start[0]: places[it.block_id][0] for it in spans if it.block_id in places}
        at_line = {line + 1: n for n, unit in enumerate(self._own) for line in unit.lines}
        found: dict[int, int] = {}
        for n, unit in reversed(list(enumerate(self._old))):
            if _CLAUSE.match(unit.code[0]) and found.get(n + 1):
                found[n] = found[n + 1] - 1
            elif (line := line_of.get(unit.first + 1, 0)) in at_line:
                found[n] = at_line[line]
        # Some lines are no block's first, such as those that end a "once". They follow the last.
        free = set(range(len(self._own))).difference(found.values())
        for n in range(1, len(self._old)):
            if n not in found and n - 1 in found and found[n - 1] + 1 in free:
                found[n] = found[n - 1] + 1
        return {n: self._own[index] for n, index in found.items()}

    def text(self) -> str:
        insertions = []
        for was, now in differing(self._old, self._new):
            coming = self._new[now]
            for n, new in zip(
                range(was.start, was.stop), chain(coming, repeat(None)), strict=False
            ):
                self._replace(n, new)
            if more := coming[was.stop - was.start :]:
                insertions.append((was.stop, more))
        for before, units in insertions:
            self._insert(before, units)
        for each in self._imports:
            self._import(each)
        return "\n".join(line for slot in self._slots for line in slot)

    def _replace(self, n: int, new: _Unit | None) -> None:
        if not (own := self._sources.get(n)):
            return
        old = self._old[n]
        if new:
            code = own.code if new.code == old.code else new.code
            commented = own if new.comments == old.comments else new
            new = replace(commented, indent=self._indent(n, new), code=code)
        self._put(own, new)

    def _indent(self, n: int, new: _Unit) -> int:
        """How far the file indents a unit that stands by the old one with this index."""
        deeper = (new.indent - self._old[n].indent) // len(_STEP)
        return self._sources[n].indent + deeper * len(self._step)

    def _put(self, own: _Unit, new: _Unit | None) -> None:
        for line in own.lines:
            self._slots[line] = []
        self._slots[own.first] = new.written(self._step[0]) if new else []

    def _insert(self, before: int, units: list[_Unit]) -> None:
        """They go with the unit below if they are at its depth, or else with the one above."""
        below = before < len(self._old) and self._old[before].indent == units[0].indent
        n = before if below else before - 1
        if own := self._sources.get(n):
            placed = (replace(each, indent=self._indent(n, each)) for each in units)
            lines = [line for each in placed for line in each.written(self._step[0])]
            if below:
                self._slots[own.lines[0]][:0] = lines
            else:
                self._slots[own.lines[-1]] += lines

    def _import(self, new: _Unit) -> None:
        """The file's own imports stay, since its annotations may use them."""
        head, _, names = new.code[0].partition(" import ")
        for own in self._own:
            if own.code == new.code:
                return
            if names and own.code[0].startswith(f"{head} import ") and len(own.code) == 1:
                every = re.findall(r"\w+", f"{own.code[0].partition(' import ')[2]} {names}")
                line = f"{head} import {', '.join(sorted(set(every)))}"
                self._put(own, replace(own, code=(line,)))
                return
        first = next(each for each in self._own if not each.code[0].startswith(('"', "'")))
        self._slots[first.lines[0]].insert(0, new.code[0])
