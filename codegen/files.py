"""A file of either kind, a workspace or Python, as every command reads it."""

import json
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from blocks.contract import Contract
from codegen.annex import annex_of, with_whole_annex
from codegen.canonical import write
from codegen.compiler import Compiled, Origin, compile_workspace
from codegen.convert import Converted, convert, is_handler, python_text
from codegen.diagnostics import CompileError, refuse
from codegen.emit.module import NOTICE
from codegen.merge import Merged, merged
from codegen.reading import read_file, read_workspace
from codegen.sourcemap import Position, Span

PINS = ".pins.json"
"""NAME.py keeps in NAME.pins.json what a workspace keeps in its annex."""


@dataclass(frozen=True)
class WorkspaceFile:
    """A file that has no errors."""

    path: Path
    compiled: Compiled


@dataclass(frozen=True)
class PythonFile(WorkspaceFile):
    """What is said about its blocks names their lines in the file."""

    python: str
    converted: Converted
    annex: dict[str, Any]

    def over(self, base: str) -> Compiled:
        """What the workspace `base` becomes if this file takes its place. Python says nothing of
        ids, places or loose blocks, so those stay. So does a list that the file of pins lacks.
        Raises `CompileError` if the two together would be past a limit."""
        return _told_by_line(self.path, self.converted, merged(base, self.converted), self.annex)


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py"


def pins_of(path: Path) -> Path:
    return path.with_suffix(PINS)


def is_generated(path: Path) -> bool:
    """Whether the file has the compiler's notice."""
    with path.open("rb") as file:
        return NOTICE.encode() in file.read(1000)


class Listing(NamedTuple):
    handlers: list[Path]
    passed_over: dict[Path, str]
    """The other Python files, each with the reason."""


def list_folder(folder: Path) -> Listing:
    """The files of a folder that are meant as handlers, whether they are sound or not."""
    found = Listing([], {})
    python = {path for path in folder.glob("[!.]*") if is_python(path) and not path.is_dir()}
    workspaces = set(folder.glob("[!.]*.json"))
    for path in sorted(python):
        if why := _why_no_handler(path, workspaces):
            found.passed_over[path] = why
        else:
            found.handlers.append(path)
    found.handlers.extend(workspaces - {pins_of(path) for path in found.handlers})
    found.handlers.sort()
    return found


def _why_no_handler(path: Path, workspaces: set[Path]) -> str:
    try:
        data = read_file(path)
    except CompileError:
        return ""  # It may be one, and loading it will say what is wrong.
    if (twin := path.with_suffix(".json")) in workspaces and is_generated(path):
        return f"it is generated from {twin.name}"
    try:
        python = python_text(data)
    except CompileError:
        python = data.decode(json.detect_encoding(data), errors="replace")
    return "" if is_handler(python) else "it is no handler"


def load_file(path: Path, contract: Contract | None = None) -> WorkspaceFile:
    """Its name says which kind it is. Raises `CompileError`. A handler needs the contract."""
    if is_python(path):
        return load_python(path, contract)
    text = read_workspace(path)
    if path.name.endswith(PINS) and '"blocks"' not in text:
        owner = f"{path.name.removesuffix(PINS)}.py"
        raise refuse(f"These are only the pins of {owner}.", "Keep them beside it, and name that.")
    return WorkspaceFile(path, compile_workspace(text, contract))


def load_python(path: Path, contract: Contract | None) -> PythonFile:
    python = python_text(read_file(path))
    converted, annex = convert(python, contract), _read_pins(pins_of(path))
    return PythonFile(
        path, _told_by_line(path, converted, converted, annex), python, converted, annex
    )


def with_ids_of(annex: dict[str, Any], old: Compiled, new: Compiled) -> dict[str, Any]:
    """The annex of one workspace, for another that has the same Python. An acknowledgement may be
    about "STATUS ID", and the other has its own id for that block."""
    entries = annex.get("acknowledged")
    if not isinstance(entries, list) or old.python != new.python:
        return annex
    status = old.analysis.status
    # Their blocks may differ in form, as "repeat until" does from "repeat while not".
    ids = {_place(span): span.block_id for span in new.source_map.spans}
    abouts = {
        f"{status} {span.block_id}": f"{status} {ids[_place(span)]}"
        for span in old.source_map.spans
        if _place(span) in ids
    }
    followed = [
        each | {"about": abouts[each["about"]]}
        if isinstance(each, dict) and str(each.get("about")) in abouts
        else each
        for each in entries
    ]
    return annex | {"acknowledged": followed}


def _place(span: Span) -> tuple[Position, Position | None]:
    return span.start, None if span.statement else span.end


def _read_pins(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        if annex := annex_of(read_workspace(path)):
            return annex
        raise refuse("It has no lists.", 'With no pins, write {"usher": {"examples": []}}.')
    except CompileError as error:
        raise refuse(f"{path.name}, which holds its pins: {error}") from None


def _told_by_line(
    path: Path, converted: Converted, made: Converted | Merged, annex: dict[str, Any]
) -> Compiled:
    # The annex changes no Python, so nothing has to be compiled again.
    compiled = copy(made.compiled)
    if annex:
        had, own = annex_of(made.text), with_ids_of(annex, converted.compiled, compiled)
        if any(write(entries) != write(had.get(part, [])) for part, entries in own.items()):
            compiled.text = with_whole_annex(made.text, had | own)
    compiled.origin = Origin(path, made.places)
    compiled.warnings = converted.warnings
    return compiled
