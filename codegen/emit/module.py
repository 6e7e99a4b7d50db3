"""The frame around the blocks: imports, variables, functions and `handle`."""

import re

from codegen.analysis import Analysis
from codegen.diagnostics import Problems
from codegen.emit.code import call, escape
from codegen.emit.comments import as_read_back
from codegen.emit.lints import excused
from codegen.emit.process import main_body
from codegen.emit.writer import Writer, has_lines
from codegen.sourcemap import SourceMap, Span
from codegen.tree import RULE, SETS, Node, declared, walk

NOTICE = "Generated from blocks: change the workspace, not this file."
_HEAD = re.compile(
    rf'"""(?:.*\n\n)?{NOTICE}\n?"""\n+(?P<noqa>(?:# ruff: noqa: .*\n)*)(?:\n|(?:import|from) .*\n)*'
)


def emit(analysis: Analysis, problems: Problems) -> tuple[str, SourceMap]:
    out = Writer(analysis, problems)
    root = analysis.workspace.root
    _workspace_comments(out)
    if root:
        out.comments(root)
        start = out.page.next_position()
        kind = out.use("LongPass" if analysis.workspace.long else "Pass")
        out.line(f"async def handle(ticket: {kind}) -> None:")
        out.page.level = 1
        if not _body(out):
            out.line("pass")
        out.page.mark_statement(root, start)
    else:
        _body(out)

    head = _head(out, root)
    shift = len(head)
    spans = (
        Span((start[0] + shift, start[1]), (end[0] + shift, end[1]), block, kind, statement)
        for start, end, block, kind, statement in out.page.spans
    )
    return "\n".join([*head, *out.page.lines, ""]), SourceMap(tuple(spans))


def taken_apart(python: str) -> tuple[list[str], list[str]]:
    """The rules on the `noqa` lines of generated Python, and its lines below the imports."""
    head = _HEAD.match(python)
    rules, body = (head["noqa"], python[head.end() :]) if head else ("", "")
    return RULE.findall(rules), body.split("\n")[:-1]


def _workspace_comments(out: Writer) -> None:
    workspace = out.analysis.workspace
    for n, comment in enumerate(sorted(workspace.comments, key=as_read_back)):
        out.page.blank(1 if n else 0)
        out.comment(comment)
    if workspace.comments and (workspace.root or workspace.functions or workspace.body):
        before_def = workspace.root or (workspace.functions and not out.analysis.start_unset)
        out.page.blank(2 if before_def else 1)


def _head(out: Writer, root: Node | None) -> list[str]:
    lines = [f'"""{NOTICE}"""']
    if root:
        queue = escape(root.fields["QUEUE"], '"')
        lines = [f'"""The handler of {queue}.', "", NOTICE, '"""']
    if rules := excused(out.analysis, out.page.lines):
        lines += [
            "",
            *(f"# ruff: noqa: {', '.join(rules[n : n + 9])}" for n in range(0, len(rules), 9)),
        ]
    standard = [f"import {name}" for name in ("math", "random") if name in out.imports]
    if "Any" in out.imports:
        standard.append("from typing import Any")
    exported = ("CallFailed", "LongPass", "Money", "Pass", "ops")
    ours = ", ".join(name for name in exported if name in out.imports)
    for group in (standard, [f"from handlers.runtime import {ours}"] if ours else []):
        if group:
            lines += ["", *group]
    first = next((line for line in out.page.lines if not line.startswith("#")), "")
    if out.page.lines:
        lines += [""] * (2 if first.startswith(("def ", "async def ")) else 1)
    return lines


def _body(out: Writer) -> bool:
    """Writes the variables, the functions and the main body. Returns whether there was any line.

    In a handler all of them are local to `handle`, and so last for one pass.
    """
    analysis, page = out.analysis, out.page
    before = len(page.lines)
    if out.in_handler:
        # `nonlocal` needs a line in `handle` that names the variable.
        elsewhere = analysis.writers.keys() - analysis.main.writes - analysis.start_unset
        for name in sorted(out.variables[each] for each in elsewhere):
            out.line(f"{name}: {out.use('Any')}")
    for name in sorted(out.variables[each] for each in analysis.start_unset):
        out.line(f"{name}: {out.use('Any')} = None" if out.in_handler else f"{name} = None")
    gap = 1 if out.in_handler else 2
    for function in analysis.workspace.functions.values():
        page.blank(gap if len(page.lines) > before else 0)
        _function(function, out)
    framed = len(page.lines) > before
    if framed and has_lines(analysis.workspace.main):
        page.blank(gap if analysis.workspace.functions else 1)
    main_body(out)
    return framed or has_lines(analysis.workspace.main)


def _function(node: Node, out: Writer) -> None:
    name, page = node.fields["NAME"], out.page
    annotation = f": {out.use('Any')}" if out.in_handler else ""
    parameters = [out.variables[each] + annotation for each in node.parameters]
    out.comments(node)
    start = page.next_position()
    out.line(
        "async def " if name in out.analysis.asynchronous else "def ",
        call(out.functions[name], *parameters),
        " -> Any:" if out.in_handler else ":",
    )
    page.level += 1
    shared = sorted(out.variables[each] for each in out.analysis.scopes[name].writes)
    for n in range(0, len(shared), 5):
        out.line("nonlocal " if out.in_handler else "global ", ", ".join(shared[n : n + 5]))
    for each in sorted(out.variables[each] for each in _kept_unset(node, out.analysis)):
        out.line(f"{each} = None")
    out.statements(node.stacks["STACK"])
    if "RETURN" in node.values:
        out.line("return ", out.value(node, "RETURN"))
    elif not shared and not has_lines(node.stacks["STACK"]):
        out.line("pass")
    page.level -= 1
    page.mark_statement(node, start)


def _kept_unset(function: Node, analysis: Analysis) -> set[str]:
    """A function's own variables that a "once" block keeps, and so reads, before they are set."""
    if analysis.keeping is None:
        return set()
    unset, found = declared(function.stacks["STACK"]).difference(function.parameters), set()
    for node in function.stacks["STACK"] if unset else ():
        if node.type in SETS:
            unset.discard(node.fields["VAR"])
        for once in walk([node]):
            if once.spec.once:
                found |= unset.intersection(analysis.keeping.parameters(once))
    return found
