"""Every block type, and the definitions that Blockly needs to draw our own."""

from collections.abc import Mapping
from typing import Any

from blocks.calendars import CALENDARS
from blocks.contract import Contract, TicketType, queue_name, split_queue
from blocks.exact import CATEGORY, EXACT
from blocks.handler import HANDLER
from blocks.model import (
    BlockType,
    Choice,
    Kind,
    Number,
    Part,
    Pick,
    Source,
    Stack,
    Text,
    Value,
    Variable,
)
from blocks.process import CALL_RESULTS, PROCESS, awaitable_in, payload_fields, result_fields
from blocks.standard import STANDARD
from blocks.statements import STATEMENTS
from blocks.tasks import PREFIX, TASKS, steps

CATALOGUE: Mapping[str, BlockType] = {
    each.type: each
    for each in (*HANDLER, *PROCESS, *TASKS, *CALENDARS, *EXACT, *STATEMENTS, *STANDARD)
}

HUES = {
    "Decisions": 20,
    "Ticket": 185,
    "Time": 45,
    "Waiting": 65,
    "Memory": 310,
    "Outside": 0,
    "Children": 100,
    "People": 270,
    CATEGORY: 140,
}
"""Usher's own categories, in the toolbox's order, each with its colour."""

_CHECKS: Mapping[Kind, str] = {
    "arguments": "Arguments",
    "boolean": "Boolean",
    "datetime": "Date",
    "json": "Json",
    "list": "Array",
    "money": "Money",
    "number": "Number",
    "text": "String",
}
"""Blockly's name for each kind of value, by which the editor refuses a wrong connection."""

Names = Mapping[Source, list[str]]


def names(contract: Contract, queue: str) -> Names:
    """What the handler of a queue may pick in each dropdown."""
    type_name, status = split_queue(queue)
    ticket_type = contract.type(type_name) or TicketType(type_name, ())
    actions = ticket_type.handler_actions(status)
    arguments = [
        *(each.arguments for each in actions),
        *(each.arguments for each in ticket_type.operations),
        *(each.fields for each in ticket_type.messages),
        *(each.inputs for each in contract.types if each.name in ticket_type.children),
    ]
    return {
        "queues": [
            queue_name(each.name, state.name)
            for each in contract.types
            for state in each.statuses
            if not state.final
        ],
        "actions": [action.name for action in actions],
        "arguments": sorted({each.name for fields in arguments for each in fields}),
        "refusals": sorted({code for action in actions for code in action.refusals}),
        "context": [each.name for each in ticket_type.context if not each.name.startswith(PREFIX)],
        "settings": [each.name for each in ticket_type.settings],
        "outcomes": list(dict.fromkeys(action.outcome for action in actions if action.outcome)),
        "events": [each.name for each in awaitable_in(ticket_type, status)],
        "payloads": list(payload_fields(ticket_type, status)),
        "operations": [each.name for each in ticket_type.operations],
        "results": list(result_fields(ticket_type)),
        "errors": sorted({code for each in ticket_type.operations for code in each.errors}),
        "call_results": list(CALL_RESULTS),
        "messages": [each.name for each in ticket_type.messages],
        "children": list(ticket_type.children),
        "tasks": list(ticket_type.tasks or ()),
        "own_task": [status] if status in (ticket_type.tasks or ()) else [],
        "steps": steps(ticket_type),
        "calendars": [each.name for each in ticket_type.calendars or ()],
    }


def definitions(contract: Contract, queue: str) -> list[dict[str, Any]]:
    """Our own blocks for the handler of a queue, for Blockly's `defineBlocksWithJsonArray`."""
    picks = names(contract, queue)
    return [_definition(block, picks) for block in CATALOGUE.values() if block.message]


def _definition(block: BlockType, picks: Names) -> dict[str, Any]:
    """A block type in Blockly's JSON form."""
    definition: dict[str, Any] = {
        "type": block.type,
        "message0": block.message,
        "args0": [_argument(part, picks) for part in block.parts],
        "colour": HUES[block.category],
        "tooltip": block.help,
        "inputsInline": not any(
            isinstance(part, Value) and "arguments" in part.accepts for part in block.parts
        ),
    }
    if shown := {p.name: p.when for p in block.parts if isinstance(p, Value) and p.when}:
        # Blockly ignores this key. Our editor reads it, to show only the sockets that are of use.
        definition["usherWhen"] = shown
    if block.output:
        definition["output"] = _CHECKS.get(block.output)
    elif not block.top:
        definition["previousStatement"] = None
        if not block.ends:
            definition["nextStatement"] = None
    return definition


def _argument(part: Part, picks: Names) -> dict[str, Any]:
    """One part of a block, as an entry of Blockly's `args0`."""
    details: dict[str, Any]
    match part:
        case Choice():
            options = [[words, option] for option, words in part.labels.items()]
            details = {"type": "field_dropdown", "options": options}
        case Pick():
            # Blockly refuses a dropdown with no options.
            options = [[each, each] for each in picks[part.source]] or [["(none)", ""]]
            details = {"type": "field_dropdown", "options": options}
        case Text():
            details = {"type": "field_input", "text": part.default}
        case Number():
            details = {"type": "field_number", "value": part.default}
        case Variable():
            details = {"type": "field_variable"}
        case Value():
            checks = [_CHECKS[kind] for kind in part.accepts]
            details = {"type": "input_value", "check": checks or None}
        case Stack():
            details = {"type": "input_statement"}
    return {"name": part.name, **details}
