"""A handler's calls and endings, summed up from its scenarios."""

from collections.abc import Sequence

from codegen.analysis import Analysis
from codegen.diagrams.words import phrase
from codegen.tree import Node, walk
from handlers.simulation.scenarios.model import CallRow, EndingRow, Possible, Scenario
from handlers.simulation.scenarios.outline import is_action_variant


def either(known: Possible | None, more: Possible) -> Possible:
    """What holds of the fields on both of two ways. `known` is None if `more` is the first way.

    A field that one of the ways lacks, such as the result of a call that it did not make, is left
    out: to list its values would claim that every way has one.
    """
    if known is None:
        return more
    return {
        name: list(dict.fromkeys((*values, *more[name])))
        for name, values in known.items()
        if name in more
    }


def endings(scenarios: Sequence[Scenario]) -> list[EndingRow]:
    rows: dict[str, EndingRow] = {}
    for n, each in enumerate(scenarios):
        row = rows.setdefault(each.summary, EndingRow(each.summary, each.ending, [], each.possible))
        row.scenarios.append(n)
        row.possible = either(row.possible, each.possible)
    return list(rows.values())


def calls(analysis: Analysis, scenarios: Sequence[Scenario]) -> list[CallRow]:
    assert analysis.ticket_type is not None
    operations = {each.name: each for each in analysis.ticket_type.operations}
    clause = analysis.workspace.on_failure

    def goes(call: Node, branch: str, answer: str) -> str:
        """In words, the branch that an answer to the call takes, and the endings after it."""
        if not call.stacks[branch] and (not clause or call in walk([clause])):
            return "not handled: the pass ends in an error"
        after = (
            each.summary
            for each in scenarios
            if not is_action_variant(each)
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
                    _key_in_words(node),
                )
            )
    return rows


def _key_in_words(call: Node) -> str:
    key = call.values.get("KEY")
    is_empty = key is None or (key.type == "text" and not key.fields["TEXT"])
    return "" if is_empty else phrase(key)
