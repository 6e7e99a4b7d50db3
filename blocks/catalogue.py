"""Every block type, and the definitions that Blockly needs to draw our own."""

from collections.abc import Mapping
from typing import Any

from blocks.contract import Contract, queue_name, split_queue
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
from blocks.standard import STANDARD

CATALOGUE: Mapping[str, BlockType] = {block.type: block for block in (*HANDLER, *STANDARD)}

HUES = {"Decisions": 20, "Ticket": 185, "Time": 45}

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

Names = Mapping[Source, list[str]]


def names(contract: Contract, queue: str) -> Names:
    """What the handler of a queue may pick in each dropdown."""
    type_name, status = split_queue(queue)
    ticket_type = contract.type(type_name)
    actions = ticket_type.handler_actions(status) if ticket_type else []
    return {
        "queues": [
            queue_name(each.name, state.name)
            for each in contract.types
            for state in each.statuses
            if not state.final
        ],
        "actions": [action.name for action in actions],
        "arguments": sorted({each.name for action in actions for each in action.arguments}),
        "refusals": sorted({code for action in actions for code in action.refusals}),
        "context": [each.name for each in ticket_type.context] if ticket_type else [],
        "settings": [each.name for each in ticket_type.settings] if ticket_type else [],
    }


def definitions(contract: Contract, queue: str) -> list[dict[str, Any]]:
    """Our own blocks for the handler of a queue, for Blockly's `defineBlocksWithJsonArray`."""
    picks = names(contract, queue)
    return [_definition(block, picks) for block in HANDLER]


def _definition(block: BlockType, picks: Names) -> dict[str, Any]:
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
    if block.output:
        definition["output"] = _CHECKS.get(block.output)
    elif not block.top:
        definition["previousStatement"] = None
        if not block.ends:
            definition["nextStatement"] = None
    return definition


def _argument(part: Part, picks: Names) -> dict[str, Any]:
    details: dict[str, Any]
    match part:
        case Choice():
            details = {"type": "field_dropdown", "options": [[each, each] for each in part.options]}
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
