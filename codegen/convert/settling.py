"""The choices of blocks that depend on the whole workspace, made once it has been read."""

import ast

from blocks.catalogue import CATALOGUE
from blocks.model import Value
from codegen.analysis import Analysis
from codegen.convert.source import Source
from codegen.tree import DECLARE, Node, Workspace


def opening_nulls(statements: list[ast.stmt], source: Source) -> dict[ast.stmt, str]:
    """The lines with which the compiler starts variables as null, each with its variable."""
    nulls: dict[ast.stmt, str] = {}
    last = None
    for statement in statements:
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.AnnAssign(value=None):
                continue
            case ast.AnnAssign(ast.Name(name), ast.Name("Any"), ast.Constant(None)) if source.queue:
                pass
            case ast.Assign([ast.Name(name)], ast.Constant(None)) if not source.queue:
                pass
            case _:
                break
        if name == "_" or (last and name <= nulls[last]):
            return {}
        nulls[last := statement] = name
        below = source.lines[statement.end_lineno or 0 :][:1]
        if not "".join(below).strip():
            return nulls
    return {}


def settle(workspace: Workspace, nulls: dict[ast.stmt, str], source: Source) -> None:
    """`nulls` are the opening lines that were left out of the workspace."""
    analysis = Analysis(workspace, source.ticket_type)
    opening = [
        source.block(at, "variables_set", VAR=name, VALUE=source.block(at, "logic_null"))
        for at, name in nulls.items()
        if name not in analysis.start_unset
    ]
    # Blocks start as null what may be read before it is set, and in Python that is an error.
    places = {
        name: place
        for scope in source.names.main.outwards()
        for name, place in scope.variables.items()
    }
    unset = analysis.start_unset - analysis.kept - set(nulls.values())
    declarations = [
        source.block(places[name], DECLARE, OWN=name) for name in sorted(unset & places.keys())
    ]
    workspace.body[:0] = [*declarations, *opening]
    _count_with_change(workspace, analysis, analysis.kept.union(nulls.values()))


def _count_with_change(workspace: Workspace, analysis: Analysis, null: set[str]) -> None:
    """Makes "change by" of each `+=` that the compiler would write for one: that on a variable
    which holds nothing but numbers. Those in `null` start as null."""

    def adds(node: Node) -> bool:
        value = node.values.get("VALUE")
        is_sum = node.type == "usher_update" and node.fields["OP"] == "+"
        return is_sum and analysis.kind(value) in ("number", "any")

    change = CATALOGUE["math_change"]
    for name, writers in analysis.writers.items():
        if name in analysis.parameters or name in null:
            continue
        if all(adds(each) or analysis.writes_a_number(each) for each in writers):
            for node in filter(adds, writers):
                node.spec, node.values = change, {"DELTA": node.values["VALUE"]}
                node.sockets = {p.name: p for p in change.parts if isinstance(p, Value)}
                del node.fields["OP"]
