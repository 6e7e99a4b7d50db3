"""Parse, check, emit."""

import hashlib
from dataclasses import dataclass

from blocks.contract import Contract, split_queue
from codegen.analysis import Analysis
from codegen.checks import check
from codegen.diagnostics import Diagnostic, Problems
from codegen.emit import emit
from codegen.parser import parse
from codegen.sourcemap import SourceMap


@dataclass(frozen=True)
class Compiled:
    python: str
    source_map: SourceMap
    queue: str | None
    """With none, it is a plain program."""
    capabilities: frozenset[str]
    """What a handler key needs to run it."""
    warnings: tuple[Diagnostic, ...]
    long: bool = False
    """It has a block of long processes."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.python.encode()).hexdigest()


def analyse(text: str, contract: Contract | None, problems: Problems | None = None) -> Analysis:
    """The checked tree. Raises `CompileError`."""
    problems = problems or Problems()
    workspace = parse(text, problems)
    queue = workspace.root.fields["QUEUE"] if workspace.root else None
    ticket_type = contract.type(split_queue(queue)[0]) if contract and queue else None
    analysis = Analysis(workspace, ticket_type)
    check(analysis, contract, problems)
    problems.raise_errors()
    return analysis


def compile_workspace(text: str, contract: Contract | None = None) -> Compiled:
    """Raises `CompileError`, with every problem that was found. A handler needs the contract."""
    problems = Problems()
    analysis = analyse(text, contract, problems)
    workspace = analysis.workspace
    queue = workspace.root.fields["QUEUE"] if workspace.root else None
    python, source_map = emit(analysis, problems)
    called = map(analysis.action, workspace.nodes())
    capabilities = frozenset(each.capability for each in called if each and each.capability)
    return Compiled(
        python, source_map, queue, capabilities, tuple(problems.warnings), workspace.long
    )
