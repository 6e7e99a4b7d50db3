"""A handler's calls and endings, summed up from its scenarios."""

from collections.abc import Sequence

from codegen.analysis import Analysis
from codegen.tree import Node
from handlers.simulation.scenarios.model import CallRow, EndingRow, Possible, Scenario


def merge(into: Possible, more: Possible) -> None:
    """Adds the values in `more` to those in `into`, field by field."""
    for name, values in more.items():
        known = into.setdefault(name, [])
        known += (value for value in values if value not in known)


def endings(scenarios: Sequence[Scenario]) -> list[EndingRow]:
    rows: dict[str, EndingRow] = {}
    for n, each in enumerate(scenarios):
        row = rows.setdefault(each.summary, EndingRow(each.summary, each.ending, [], {}))
        row.scenarios.append(n)
        merge(row.possible, each.possible)
    return list(rows.values())


def calls(analysis: Analysis, scenarios: Sequence[Scenario]) -> list[CallRow]:
    assert analysis.ticket_type is not None
    operations = {each.name: each for each in analysis.ticket_type.operations}

    def goes(call: Node, branch: str, answer: str) -> str:
        """In words, the branch that an answer to the call takes, and the endings after it."""
        if not call.stacks[branch] and not analysis.workspace.on_failure:
            return "not handled: the pass ends in an error"
        after = (
            each.summary
            for each in scenarios
            if all(step.result == "ok" for step in each.steps)
            and any(f.block == call.id and f.supposes("call", answer) for f in each.story)
        )
        place = "its own branch" if call.stacks[branch] else '"on failure"'
        then = "; or ".join(dict.fromkeys(after))
        return f"{place}, and then it {then}" if then else place

    rows = []
    for node in analysis.workspace.nodes():
        if node.spec.effect == "call":
            declared = operations[node.picked("operations")[0]]
            on_error = goes(node, "ERROR", "error")
            rows.append(
                CallRow(
                    node.id,
                    declared.name,
                    declared.timeout,
                    list(declared.retries),
                    declared.key or "",
                    on_error if declared.errors else "",
                    goes(node, "FAILED", "failed"),
                )
            )
    return rows
