"""Cutting the contract down to what one handler needs.

A contract may hold values that a worker is too old to read, such as a new type of field. Such a
value must stop only the handlers that use it. So other ticket types are left out, and whatever the
blocks do not use becomes an *outline*: its name, and the few facts that the checks or the runtime
read of unused things. Every release can read an outline.

This works on plain JSON, since a worker applies it to a contract that it has not yet understood.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from blocks.contract import CANCEL, split_queue
from codegen.diagnostics import Problems
from codegen.parser import parse

Json = dict[str, Any]


def needed(text: str, contract: Json) -> Json:
    """The part of a contract against which a workspace compiles and runs as against the whole.

    Raises `CompileError` if a block cannot be read, since its needs are then unknown.
    """
    problems = Problems()
    workspace = parse(text, problems)
    problems.raise_errors()
    picked: dict[str, set[str]] = defaultdict(set)
    for node in workspace.nodes():
        for source in node.spec.picks:
            picked[source].update(node.picked(source))
    type_name, status = split_queue(workspace.root.fields["QUEUE"] if workspace.root else "")
    types = []
    for each in contract.get("types", ()):
        if each["name"] == type_name:
            types.append(_own_type(each, status, picked))
        elif each["name"] in picked["children"]:
            inputs = _fields(each.get("inputs", ()), picked["arguments"])
            types.append({"name": each["name"], "statuses": [], "inputs": inputs})
    return {"types": types}


def _own_type(whole: Json, status: str, picked: dict[str, set[str]]) -> Json:
    def given(fields: Iterable[Json], used: bool) -> list[Json]:
        return _fields(fields, picked["arguments"] if used else ())

    def read_from(owner: Json, source: str) -> set[str]:
        """The fields that blocks read of an event's payload, or of an operation's result."""
        prefix = f"{owner['name']}."
        return {each.removeprefix(prefix) for each in picked[source] if each.startswith(prefix)}

    def action(each: Json) -> Json:
        ends_so = status in each["sources"] and each.get("outcome") in picked["outcomes"]
        used = each["name"] in picked["actions"] or ends_so
        kept = each if used else _only(each, "sources", "capability", "refusals", "outcome")
        return kept | {"arguments": given(each.get("arguments", ()), used)}

    def event(each: Json) -> Json:
        # A pass notes all the declared fields of a payload, and a later version may read any.
        kept = each if each["name"] in (*picked["events"], CANCEL) else _only(each, "statuses")
        return kept | {"fields": _fields(each.get("fields", ()), read_from(each, "payloads"))}

    def message(each: Json) -> Json:
        fields = given(each.get("fields", ()), each["name"] in picked["messages"])
        return _only(each, "destination") | {"fields": fields}

    def operation(each: Json) -> Json:
        if each["name"] in picked["operations"]:  # Its whole result is checked, read or not.
            return each | {"arguments": given(each.get("arguments", ()), True)}
        result = _fields(each.get("result", ()), read_from(each, "results"))
        return _only(each, "errors") | {"result": result}

    operations = [operation(each) for each in whole.get("operations", ())]
    calendars = [c for c in whole.get("calendars", ()) if c["name"] in picked["calendars"]]
    waits = [wait for each in operations for wait in each.get("retries", ())]
    return _only(whole, "children", "tasks") | {
        "statuses": [each for each in whole["statuses"] if each["name"] == status],
        "actions": [action(each) for each in whole.get("actions", ())],
        "context": _fields(whole.get("context", ()), picked["context"]),
        "settings": [
            each if each["name"] in (*picked["settings"], *waits) else _only(each, "default")
            for each in whole.get("settings", ())
        ],
        "inputs": given(whole.get("inputs", ()), whole["name"] in picked["children"]),
        "events": [event(each) for each in whole.get("events", ())],
        "messages": [message(each) for each in whole.get("messages", ())],
        "operations": operations,
        **({"calendars": calendars} if calendars else {}),
    }


def _fields(fields: Iterable[Json], used: Iterable[str]) -> list[Json]:
    """The fields, with the unused ones in outline. A secret one must still be kept out of records,
    and a required one must still be missed."""
    return [
        each if each["name"] in used else _only(each, "optional", "secret") | {"type": "json"}
        for each in fields
    ]


def _only(whole: Json, *keys: str) -> Json:
    return {key: whole[key] for key in ("name", *keys) if key in whole}
