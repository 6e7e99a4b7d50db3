"""Converting a file: parse, read, save, and compile what was saved."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from blocks.contract import Contract
from codegen.canonical import write_within_limit
from codegen.compiler import Compiled
from codegen.convert import rules as rules
from codegen.convert.advice import in_python
from codegen.convert.bounds import TOO_DEEP, TOO_MANY_BLOCKS, deepest_line
from codegen.convert.constants import check_constants
from codegen.convert.fitting import fit
from codegen.convert.frame import read_module
from codegen.convert.ids import give_ids
from codegen.convert.parsing import parse, plain_text
from codegen.convert.source import MAX_ERRORS, Refusal, Source
from codegen.diagnostics import CompileError, Diagnostic, refuse
from codegen.emit.lints import digest_of
from codegen.emit.module import taken_apart
from codegen.limits import MAX_BLOCKS, MAX_DEPTH, MAX_SOCKETS
from codegen.saving import saved
from codegen.sourcemap import Position
from codegen.tree import CALLS, Node, Workspace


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
        placed = (at_its_line(each, self.places) for each in self.compiled.warnings)
        return tuple(sorted(placed, key=lambda each: (each.line, each.column)))


def at_its_line(diagnostic: Diagnostic, places: Mapping[str, Position]) -> Diagnostic:
    """A diagnostic about a block, as one about the Python that the block was made from."""
    if diagnostic.block_id not in places:
        return diagnostic
    line, column = places[diagnostic.block_id]
    message, advice = in_python(diagnostic.message), in_python(diagnostic.suggestion)
    return replace(diagnostic, message=message, suggestion=advice, line=line, column=column)


def convert(python: str, contract: Contract | None = None) -> Converted:
    """Raises `CompileError`, with each problem at its line. A handler needs the contract."""
    python = plain_text(python)
    source = Source(python, contract)
    places: dict[str, Position] = {}
    try:
        workspace = _read(parse(python), source)
        give_ids(workspace)
        places = {node.id: source.position(source.origins[node]) for node in workspace.nodes()}
        source.comments.attach(workspace, places)
        return Converted(_compiled(workspace, python, contract), places)
    except CompileError as error:
        raise CompileError(_told(error.diagnostics, places)) from None


def _read(module: ast.Module, source: Source) -> Workspace:
    try:
        workspace = read_module(module, source)
        source.problems.raise_errors()
        _check_size(workspace, source)  # Fitting is slow, so it comes between two checks.
        check_constants(workspace, source)
        fit(workspace, source)
        _check_size(workspace, source)
    except Refusal as refusal:
        raise CompileError([*source.problems.errors, refusal.diagnostic]) from None
    except RecursionError:
        raise refuse(*TOO_DEEP, line=deepest_line("\n".join(source.lines))) from None
    return workspace


def _compiled(workspace: Workspace, python: str, contract: Contract | None) -> Compiled:
    compiled = Compiled(write_within_limit(saved(workspace)), contract)
    (named, lines), (found, written) = map(taken_apart, (python, compiled.python))
    if lines and lines == written and named != found:
        workspace.excuses = {digest_of(lines): named}
        return Compiled(write_within_limit(saved(workspace)), contract)
    return compiled


def _check_size(workspace: Workspace, source: Source) -> None:
    """Tells a limit at its line, which the check on the saved workspace could not."""
    nodes = list(workspace.nodes())
    if len(nodes) > MAX_BLOCKS:
        for node in nodes:
            if node.type in ("lists_create_with", *CALLS):
                # Their empty sockets are written as None, and count as no blocks.
                node.values = {k: v for k, v in node.values.items() if v.type != "logic_null"}
        nodes = list(workspace.nodes())
    depths: dict[Node, int] = {}
    sockets = 0
    for count, node in enumerate(nodes, 1):
        sockets += node.items - node.spec.items.extra if node.spec.items else 0
        if count > MAX_BLOCKS or sockets > MAX_SOCKETS:
            raise source.refuse(source.origins[node], *TOO_MANY_BLOCKS)
        if (depth := depths.get(node, 1)) > MAX_DEPTH:
            raise source.refuse(source.origins[node], *TOO_DEEP)
        for part in chain(node.values.values(), *node.stacks.values()):
            depths[part] = depth + 1


def _told(diagnostics: Iterable[Diagnostic], places: Mapping[str, Position]) -> list[Diagnostic]:
    """The first errors in the order of the file, and then the warnings likewise."""
    placed = dict.fromkeys(at_its_line(each, places) for each in diagnostics)
    told = sorted(placed, key=lambda each: (each.severity != "error", each.line, each.column))
    if len(told) > MAX_ERRORS and (first_left := told[MAX_ERRORS]).severity == "error":
        more = replace(first_left, message="There are more errors from here on.", suggestion="")
        return [*told[:MAX_ERRORS], more]
    return told[:MAX_ERRORS]
