"""Converting a file: parse, read, save, and compile what was saved."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from blocks.contract import Contract
from codegen.canonical import write
from codegen.compiler import Compiled
from codegen.convert import rules as rules
from codegen.convert.frame import read_module
from codegen.convert.parsing import parse
from codegen.convert.source import Refusal, Source
from codegen.diagnostics import CompileError, Diagnostic
from codegen.saving import saved
from codegen.sourcemap import Position


@dataclass(frozen=True)
class Converted:
    """The workspace that some Python means. It has no errors."""

    compiled: Compiled
    places: Mapping[str, Position]
    """Where each block is in that Python, by the block's id."""

    @property
    def text(self) -> str:
        """The workspace's JSON."""
        return self.compiled.text

    @cached_property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return tuple(at_its_line(each, self.places) for each in self.compiled.warnings)


def at_its_line(diagnostic: Diagnostic, places: Mapping[str, Position]) -> Diagnostic:
    """A diagnostic about a block, as one about the Python that the block was made from."""
    line, column = places.get(diagnostic.block_id, (0, 0))
    return replace(diagnostic, line=line, column=column) if line else diagnostic


def convert(python: str, contract: Contract | None = None) -> Converted:
    """Raises `CompileError`, with each problem at its line. A handler needs the contract."""
    source = Source(python, contract)
    try:
        workspace = read_module(parse(python), source)
    except Refusal as refusal:
        raise CompileError([*source.problems.errors, refusal.diagnostic]) from None
    source.problems.raise_errors()
    places = {}
    for number, node in enumerate(workspace.nodes(), 1):
        node.id = f"python-{number}"
        places[node.id] = source.position(source.origins[node])
    try:
        return Converted(Compiled(write(saved(workspace)), contract), places)
    except CompileError as error:
        raise CompileError(at_its_line(each, places) for each in error.diagnostics) from None
