"""A workspace's Python and problems, as the editor shows them."""

from collections.abc import Sequence
from typing import Any

from blocks.model import Pick
from codegen import Compiled, CompileError, Diagnostic
from codegen.diagnostics import Problems
from codegen.parser import parse
from tickets.publishing.service import compile_for

MAX_DIAGNOSTICS = 200


def checked(queue: str, workspace: str) -> dict[str, Any]:
    try:
        compiled = compile_for(queue, workspace)
    except CompileError as error:
        return {"python": None, "spans": [], "diagnostics": shown(error.diagnostics)}
    return of_compiled(compiled)


def of_compiled(compiled: Compiled) -> dict[str, Any]:
    return {
        "python": compiled.python,
        "spans": [
            {"block": s.block_id, "first": s.start[0], "last": s.end[0], "statement": s.statement}
            for s in compiled.source_map.spans
        ],
        "diagnostics": shown(compiled.warnings),
    }


def shown(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    return [each.for_editor() for each in diagnostics[:MAX_DIAGNOSTICS]]


def in_words(diagnostic: Diagnostic) -> str:
    """Without the block's type and id, which an author never sees."""
    where = f"In “{diagnostic.block_label}”: " if diagnostic.block_label else ""
    if diagnostic.line:
        where = f"Line {diagnostic.line}: "
    return f"{where}{diagnostic.message} {diagnostic.suggestion}".rstrip()


def check_loadable(workspace: str) -> None:
    """Raises `CompileError` for damage that Blockly would drop without a word."""
    problems = Problems()
    parsed = parse(workspace, problems)
    for node in parsed.nodes():
        # Blockly would pick the first.
        if any(isinstance(p, Pick) and node.fields.get(p.name) == "" for p in node.spec.parts):
            problems.error(node, "Nothing is picked in its list.")
    problems.raise_errors()
    if not (parsed.root or parsed.body or parsed.functions):
        raise CompileError([Diagnostic("error", "The file has no blocks.")])
