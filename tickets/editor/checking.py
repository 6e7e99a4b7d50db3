"""A workspace's Python and problems, as the editor shows them."""

from typing import Any

from blocks import toolbox
from blocks.model import Pick
from codegen import Compiled, CompileError, Diagnostic, compile_workspace
from codegen.diagnostics import Problems
from codegen.parser import parse
from tickets.declaring import registry

MAX_DIAGNOSTICS = 200


def compile_for(queue: str, workspace: str) -> Compiled:
    """Raises `CompileError`, also for a sound workspace that is not this queue's handler."""
    root = parse(workspace, Problems()).root
    if root is None:
        suggestion = "Reload the page to get one, and put these blocks in it."
        raise CompileError([Diagnostic("error", "There is no handler block.", suggestion)])
    if any(root.fields[name] != queue for name in toolbox.root(queue)["fields"]):
        message, suggestion = f"This editor is for {queue}.", "Pick that in this block."
        raise CompileError(
            [Diagnostic("error", message, suggestion, root.id, root.label, root.type)]
        )
    return compile_workspace(workspace, registry.contract())


def checked(queue: str, workspace: str) -> dict[str, Any]:
    try:
        compiled = compile_for(queue, workspace)
    except CompileError as error:
        return {"python": None, "spans": [], "diagnostics": error.diagnostics[:MAX_DIAGNOSTICS]}
    return {
        "python": compiled.python,
        "spans": [
            {"block": s.block_id, "first": s.start[0], "last": s.end[0], "statement": s.statement}
            for s in compiled.source_map.spans
        ],
        "diagnostics": compiled.warnings[:MAX_DIAGNOSTICS],
    }


def in_words(diagnostic: Diagnostic) -> str:
    """Without the block's type and id, which an author never sees."""
    where = f"In “{diagnostic.block_label}”: " if diagnostic.block_label else ""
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
