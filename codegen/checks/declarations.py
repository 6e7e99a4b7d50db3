"""An "own variable" stands where it has a meaning, and is not read before it can have a value."""

from collections.abc import Iterable

from codegen.analysis import Analysis
from codegen.diagnostics import Problems, quoted
from codegen.tree import DECLARE, READS, Node, declared, walk


def check_declarations(analysis: Analysis, problems: Problems) -> None:
    workspace = analysis.workspace
    stacks = [workspace.body, *(each.stacks["STACK"] for each in workspace.functions.values())]
    placed = {node for stack in stacks for node in stack if node.type == DECLARE}
    for node in workspace.nodes():
        if node.type == DECLARE and node not in placed:
            problems.error(
                node,
                "This cannot be inside another block.",
                "Move it to the top of the function or the handler.",
            )
    if not placed:
        return
    for function in workspace.functions.values():
        unset = declared(function.stacks["STACK"]).difference(function.parameters)
        _follow(function.stacks["STACK"], unset, problems)
        _reads(walk(function.values.values()), unset, problems)
    shared = set[str]().union(*(scope.writes for scope in analysis.scopes.values()))
    unset = declared(workspace.body) - analysis.start_unset - shared
    never_set = unset - analysis.main.writes
    for name, function in workspace.functions.items():
        _reads(walk([function]), never_set & analysis.scopes[name].reads, problems)
    in_order = (workspace.on_cancel, *workspace.body, workspace.on_failure)
    _follow(list(filter(None, in_order)), unset, problems)


def _follow(stack: list[Node], unset: set[str], problems: Problems) -> None:
    """Takes from `unset` what the stack may set, and reports each read that comes too soon."""
    for node in stack:
        if not unset:
            return
        _reads(walk([node], stacks=False), unset, problems)
        # A loop's later rounds see what its earlier ones have set.
        for each in walk([node]) if node.spec.loop else [node]:
            if not each.output:
                unset.discard(each.fields.get("VAR", ""))
        for inner in node.stacks.values():
            _follow(inner, unset, problems)


def _reads(nodes: Iterable[Node], unset: set[str], problems: Problems) -> None:
    for node in nodes:
        if node.type in READS and (name := node.fields.get("VAR")) in unset:
            unset.remove(name)
            problems.error(
                node,
                f"{quoted(name)} has no value yet.",
                "Set it above. A function that sets a variable has its own, not that outside.",
            )
