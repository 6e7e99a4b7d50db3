"""The waits that can time out though they have no deadline. A stay keeps one result for each thing
and key, so a wait gets the result of any other with the same two."""

from collections.abc import Hashable

from codegen.tree import Node, Workspace, walk


def sharing_a_deadline(workspace: Workspace) -> set[Node]:
    """Those with no deadline, for whose thing and key another wait has one. As in scenarios, keys
    that are different expressions are taken to differ."""
    waits = [each for each in workspace.nodes() if "TIMEOUT" in each.stacks and not each.broken]
    timed = {_result(each) for each in waits if "DEADLINE" in each.values}
    return {each for each in waits if "DEADLINE" not in each.values and _result(each) in timed}


def is_blank(value: Node | None) -> bool:
    return value is None or (value.type == "text" and not value.fields.get("TEXT"))


def _result(wait: Node) -> Hashable:
    key = [] if is_blank(wait.values.get("KEY")) else walk([wait.values["KEY"]])
    parts = tuple((each.type, each.number, *each.fields.items(), *each.values) for each in key)
    return frozenset(wait.picked("events")), parts
