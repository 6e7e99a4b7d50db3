"""Compiling a workspace: parse, check, emit."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from blocks.contract import Contract, split_queue
from codegen.analysis import Analysis
from codegen.checks import check
from codegen.checks.paths import check_paths
from codegen.diagnostics import Diagnostic, Problems, name_block
from codegen.emit import emit
from codegen.parser import parse
from codegen.renames import respelled
from codegen.sourcemap import Position


class Origin(NamedTuple):
    """The Python file that a workspace was made from."""

    path: Path
    places: Mapping[str, Position]
    """Where each block is in it, by the block's id."""


class Compiled:
    """A workspace that has no errors, with all that compiling it found.

    Pass this along in place of the text, so that nothing has to compile the workspace again.
    """

    def __init__(self, text: str, contract: Contract | None) -> None:
        problems = Problems()
        self.text = text
        """The workspace's JSON, as it was given."""
        self.contract = contract
        self.analysis = analyse(text, contract, problems)
        self.python, self.source_map = emit(self.analysis, problems)
        self._problems = problems
        workspace = self.analysis.workspace
        self.queue: str | None = workspace.root.fields["QUEUE"] if workspace.root else None
        """The queue that it handles. A plain program has none."""
        called = map(self.analysis.action, workspace.nodes())
        self.capabilities = frozenset(a.capability for a in called if a and a.capability)
        """What a handler key needs to run it."""
        self.long = workspace.long
        """Whether it has a block of long processes."""
        self.origin: Origin | None = None

    def where(self, label: str, block_type: str, block_id: str) -> str:
        """A block, as whoever wrote it would look for it: by its line, or by its name and id."""
        if self.origin and block_id in self.origin.places:
            return f"line {self.origin.places[block_id][0]}"
        return name_block(label, block_type, block_id)

    @cached_property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """Its mistakes, and then its other warnings. The paths are followed only now, since a
        worker has no use for what they show."""
        first, then = self._problems, check_paths(self.analysis)
        return (*first.mistakes, *then.mistakes, *first.warnings, *then.warnings)

    @property
    def mistakes(self) -> list[Diagnostic]:
        return [each for each in self.warnings if each.severity == "mistake"]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.python.encode()).hexdigest()


def analyse(text: str, contract: Contract | None, problems: Problems | None = None) -> Analysis:
    """A workspace's checked tree. Raises `CompileError`."""
    problems = problems or Problems()
    workspace = parse(respelled(text, contract), problems)
    queue = workspace.root.fields["QUEUE"] if workspace.root else None
    ticket_type = contract.type(split_queue(queue)[0]) if contract and queue else None
    analysis = Analysis(workspace, ticket_type)
    check(analysis, contract, problems)
    problems.raise_errors()
    return analysis


def compile_workspace(text: str, contract: Contract | None = None) -> Compiled:
    """Raises `CompileError`, with every problem that was found. A handler needs the contract."""
    return Compiled(text, contract)
