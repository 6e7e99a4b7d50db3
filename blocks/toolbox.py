"""What the editor offers to the handler of a queue, made from the catalogue and the contract."""

from typing import Any

from blocks.catalogue import CATALOGUE, HUES, Names, names
from blocks.contract import Contract, queue_name, split_queue
from blocks.model import BlockType, Choice, Number, Pick, Text, Value
from blocks.process import can_cancel
from blocks.standard import STANDARD

Json = dict[str, Any]

# Blockly's own categories, by the names of their styles. It fills two of them itself.
_STYLES = {
    "Logic": "logic",
    "Loops": "loop",
    "Math": "math",
    "Text": "text",
    "Lists": "list",
    "Variables": "variable",
    "Functions": "procedure",
}
_DYNAMIC = {"Variables": "VARIABLE", "Functions": "PROCEDURE"}
_MAX_READY_MADE = 30


def categories() -> dict[str, list[BlockType]]:
    """Every block type by category, with Usher's own categories first."""
    grouped: dict[str, list[BlockType]] = {name: [] for name in (*HUES, *_STYLES)}
    for block in CATALOGUE.values():
        grouped[block.category].append(block)
    return {name: blocks for name, blocks in grouped.items() if blocks}


def root(queue: str) -> Json:
    """The block that every handler starts from."""
    return next(
        {"type": block.type, "x": 20, "y": 20, "fields": {block.picks["queues"][0]: queue}}
        for block in CATALOGUE.values()
        if block.starts == "handler"
    )


def toolbox(contract: Contract, queue: str) -> Json:
    """The blocks that a queue's handler can use, as Blockly's `toolbox` option takes them."""
    type_name, status = split_queue(queue)
    ticket_type, picks = contract.type(type_name), names(contract, queue)
    cancellable = ticket_type is not None and can_cancel(ticket_type, status)
    contents: list[Json] = []
    for name, blocks in categories().items():
        blocks = [block for block in blocks if _is_of_use(block, picks, cancellable)]
        category: Json = {"kind": "category", "name": name}
        if name in _STYLES:
            category["categorystyle"] = f"{_STYLES[name]}_category"
        else:
            category["colour"] = str(HUES[name])
        if name in _DYNAMIC:
            contents.append(category | {"custom": _DYNAMIC[name]})
        elif offered := [each for block in blocks for each in _offers(block, picks)]:
            contents.append(category | {"contents": offered})
    return {"kind": "categoryToolbox", "contents": contents}


def name_help(contract: Contract, queue: str) -> dict[str, str]:
    """What the application says of the names in the dropdowns, for tooltips."""
    ticket_type = contract.type(split_queue(queue)[0])
    found: dict[str, str] = {}
    if ticket_type:
        for group in (getattr(ticket_type, name) for name in ticket_type.__struct_fields__):
            if isinstance(group, tuple):
                found |= {each.name: each.help for each in group if getattr(each, "help", "")}
        found |= {queue_name(ticket_type.name, s.name): s.help for s in ticket_type.statuses}
    return found


def _is_of_use(block: BlockType, picks: Names, cancellable: bool) -> bool:
    """Whether the queue has all that a block needs, such as another name for each dropdown."""
    if block.starts == "handler":  # Every workspace has one already.
        return False
    if block.starts == "cancel":
        return cancellable
    if block.needs and not picks[block.needs]:
        return False
    return all(len(picks[source]) >= len(dropdowns) for source, dropdowns in block.picks.items())


def _offers(block: BlockType, picks: Names) -> list[Json]:
    """The toolbox's entries for one block type."""
    dropdowns = [part for part in block.parts if isinstance(part, Pick)]
    offer = {"kind": "block", **_filled(block)}
    # A block that is only a name is offered once for each, so that it can be seen and searched.
    if block.output and len(block.parts) == len(dropdowns) == 1:
        part = dropdowns[0]
        options = picks[part.source][:_MAX_READY_MADE]
        return [offer | {"fields": {part.name: option}} for option in options]
    return [offer]


def _filled(block: BlockType) -> Json:
    """A block for the toolbox, with a value to type over in each socket for a number or text."""
    first = {part.name: part.options[0] for part in block.parts if isinstance(part, Choice)}
    inputs = {
        part.name: {"shadow": shadow}
        for part in block.parts
        if isinstance(part, Value)
        and not part.repeated
        and (not part.when or first.get(part.when[0]) in part.when[1:])
        and (shadow := _shadow(part))
    }
    return {"type": block.type, "inputs": inputs} if inputs else {"type": block.type}


def _shadow(socket: Value) -> Json | None:
    """Blockly's plain number or text block, if the socket takes only that kind."""
    accepts = socket.accepts[:1] if socket.name == "GROUP" else socket.accepts  # A list is rare.
    for block in STANDARD:
        if accepts == (block.output,):
            match block.parts:
                case (Number(name),):
                    value = {"SECONDS": 60, "TO": 10}.get(socket.name, 1)
                    return {"type": block.type, "fields": {name: value}}
                case (Text(name),) if socket.name == "SPEC":
                    return {"type": block.type, "fields": {name: ".2f"}}
                case (Text(),):
                    return {"type": block.type}
    return None
