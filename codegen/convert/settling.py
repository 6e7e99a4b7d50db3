"""The choices of blocks that depend on the whole workspace, made once it has been read."""

import ast
from collections.abc import Callable

from blocks.catalogue import CATALOGUE
from blocks.model import Value
from codegen.analysis import Analysis
from codegen.convert.source import Source
from codegen.tree import DECLARE, GETS, SETS, Node, Workspace

_CHANGE = CATALOGUE["math_change"]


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
    _choose_change_by(analysis, analysis.kept.union(nulls.values()))


def _choose_change_by(analysis: Analysis, null: set[str]) -> None:
    """Uses "change by" wherever the compiler writes that block as it was typed: with `+=` for a
    variable that holds nothing but numbers, and otherwise with `ops.number_or_zero`.

    The variables in `null` start as null.
    """

    def added(node: Node) -> Node | None:
        if node.type != "usher_update" or node.fields["OP"] != "+":
            return None
        value = node.values["VALUE"]
        return value if analysis.kind(value) in ("number", "any") else None

    def counters(adding: Callable[[Node], Node | None]) -> set[str]:
        """The variables that would hold nothing but numbers if these sums were "change by"."""
        return {
            name
            for name, writers in analysis.writers.items()
            if all(adding(each) or analysis.writes_a_number(each) for each in writers)
        }.difference(analysis.parameters, null)

    short, too_short = counters(added), counters(_added_to_zero)
    for node in analysis.workspace.nodes():
        name = node.fields.get("VAR")
        delta = (
            added(node) if name in short else None if name in too_short else _added_to_zero(node)
        )
        if delta:
            node.spec, node.values = _CHANGE, {"DELTA": delta}
            node.sockets = {part.name: part for part in _CHANGE.parts if isinstance(part, Value)}
            node.fields.pop("OP", None)


def _added_to_zero(node: Node) -> Node | None:
    """The `n` of `x = ops.number_or_zero(x) + n`."""
    total = node.values.get("VALUE") if node.type in SETS else None
    if total is None or total.fields.get("OP") not in ("ADD", "+") or len(total.values) < 2:
        return None
    start, delta = total.values.values()
    if start.type != "usher_function" or start.fields["NAME"] != "ops.number_or_zero":
        return None
    is_same = start.values["A"].type in GETS and start.values["A"].fields == node.fields
    return delta if is_same and delta.output in ("number", "any") else None
