"""Bringing someone's Python up to date with a workspace, and keeping their way of writing it.

It is a merge of three texts: `own` is the file, `old` is what the compiler makes of that, and `new`
is the aim. The merge guesses, so its result counts only if it converts to `new`.
"""

import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from io import StringIO

from codegen.compiler import Compiled
from codegen.convert import convert, python_text
from codegen.diagnostics import CompileError
from codegen.emit.module import NOTICE
from codegen.files import PythonFile

_CLAUSE = re.compile(r"(else|elif|except|try)\b")
_IMPORT = re.compile(r"import \w+$|from [\w.]+ import ")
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

    def written(self, shift: int = 0) -> list[str]:
        margin = " " * (self.indent + shift)
        *lines, last = (margin + each for each in (*self.comments, *self.code))
        return [*lines, last + self.tail]


def as_own_python(target: Compiled) -> str:
    """The workspace's Python as a file for people to edit, so without the notice against that."""
    return target.python.replace(f'\n\n{NOTICE}\n"""', '"""', 1)


def patched(file: PythonFile, target: Compiled) -> str | None:
    """The file's text with the target's Python in place of just the statements that differ, or
    None if that would not mean the same as the target."""
    if file.python == file.compiled.python:
        return target.python
    if file.python == as_own_python(file.compiled):
        return as_own_python(target)
    text = _Merge(file, target).text()
    with suppress(CompileError, UnicodeError):
        # Through bytes, since the file may declare an encoding that is not the one it gets.
        if convert(python_text(text.encode()), target.contract).compiled.python == target.python:
            return text
    return None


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
        return {n: self._own[index] for n, index in found.items()}

    def text(self) -> str:
        changes = SequenceMatcher(None, self._old, self._new).get_opcodes()
        insertions = []
        for how, start, stop, new_start, new_stop in changes:
            if how != "equal":
                coming = self._new[new_start:new_stop]
                for n in range(start, stop):
                    self._replace(n, coming.pop(0) if coming else None)
                insertions += [(stop, coming)] if coming else []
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
            new = replace(commented, indent=new.indent + own.indent - old.indent, code=code)
        self._put(own, new)

    def _put(self, own: _Unit, new: _Unit | None) -> None:
        for line in own.lines:
            self._slots[line] = []
        self._slots[own.first] = new.written() if new else []

    def _insert(self, before: int, units: list[_Unit]) -> None:
        """They go with the unit below if they are at its depth, or else with the one above."""
        below = before < len(self._old) and self._old[before].indent == units[0].indent
        n = before if below else before - 1
        if own := self._sources.get(n):
            shift = own.indent - self._old[n].indent
            lines = [line for each in units for line in each.written(shift)]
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
