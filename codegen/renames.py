"""Respelling a workspace, so that one drawn before a rename compiles after it."""

from typing import Any

from blocks.catalogue import CATALOGUE
from blocks.contract import Contract, split_queue
from blocks.exact import MEMBERSHIPS
from blocks.model import BlockType, Source
from blocks.renames import Kind, Names, Owner
from codegen.canonical import blocks_in, write
from codegen.diagnostics import CompileError
from codegen.reading import decode

Block = dict[str, Any]

_KINDS: dict[Source, Kind] = {
    "actions": "action",
    "steps": "action",
    "context": "context",
    "settings": "setting",
    "events": "event",
    "operations": "operation",
}
_OWNERS: dict[Source, Owner] = {
    "actions": "action",
    "operations": "operation",
    "messages": "message",
    "children": "child",
}
"""The dropdowns that say whose arguments a block is given."""


def respelled(text: str, contract: Contract | None, *, first: bool = False) -> str:
    """The workspace with present names in its blocks, or with first names. It is the very same
    text if no name changes, or if it cannot be read, which is for the parser to report."""
    tables = (
        {t.name: Names(contract, t.name, first=first) for t in contract.types} if contract else {}
    )
    if not any(tables.values()):
        return text
    try:
        data = decode(text)
    except CompileError:
        return text
    blocks = list(blocks_in(data.get("blocks"))) if isinstance(data, dict) else []
    queues = (_pick(block, "queues") for block in blocks if _is_enabled(block))
    type_name, status = split_queue(next(filter(None, queues), ""))
    if not (names := tables.get(type_name)):
        return text
    changes = [
        (block["fields"], field, name)
        for each in blocks
        for block, field, name in _changes(each, names, status)
        if _field(block, field) not in ("", name)
    ]
    for fields, field, name in changes:
        fields[field] = name
    return write(data) if changes else text


def _changes(block: Block, names: Names, status: str) -> list[tuple[Block, str, str]]:
    """Fields of this block and of those plugged into it, each with the name that it should hold."""
    found = [
        (block, field, _name(source, _field(block, field), names))
        for source, fields in _spec(block).picks.items()
        for field in fields
    ]
    if owner := _owner(block, names, status):
        chain = _plugged(block, "ARGUMENTS")
        for link in chain:
            chain += _plugged(link, "MORE")
            found.append((link, "NAME", names.field(*owner, _field(link, "NAME"))))
    if block["type"] in ("logic_compare", "usher_operator"):
        sides = [*_plugged(block, "A"), *_plugged(block, "B")]
        for holder in _plugged(block, "B") if _field(block, "OP") in MEMBERSHIPS else ():
            if holder.get("type") == "lists_create_with" and isinstance(holder.get("inputs"), dict):
                sides += (each for name in holder["inputs"] for each in _plugged(holder, name))
        for kind in filter(None, map(_gives_name_of, sides)):
            texts = (each for each in sides if each.get("type") == "text")
            found += ((each, "TEXT", names.of(kind, _field(each, "TEXT"))) for each in texts)
    return found


def _name(source: Source, name: str, names: Names) -> str:
    if source == "queues":
        return names.queue(name)
    if source == "payloads":
        return names.answer_field("event", name)
    if source == "results":
        return names.answer_field("operation", name)
    return names.of(_KINDS[source], name) if source in _KINDS else name


def _owner(block: Block, names: Names, status: str) -> tuple[Owner, str] | None:
    """The action, operation, message or child that takes the block's arguments."""
    if outcome := _pick(block, "outcomes"):
        actions = (
            a for each in names.every("status", status) for a in names.type.handler_actions(each)
        )
        return next((("action", each.name) for each in actions if each.outcome == outcome), None)
    picks = ((owner, _pick(block, source)) for source, owner in _OWNERS.items())
    return next((each for each in picks if each[1]), None)


def _gives_name_of(block: Block) -> Kind | None:
    """The kind of thing whose name is the block's value, which authors compare with a text."""
    if _pick(block, "context") == "ticket.status":
        return "status"
    source = _spec(block).one_of
    return _KINDS.get(source) if source else None


def _spec(block: Block) -> BlockType:
    return CATALOGUE.get(_text(block.get("type"))) or BlockType("", "", "")


def _is_enabled(block: Block) -> bool:
    return block.get("enabled") is not False and not block.get("disabledReasons")


def _pick(block: Block, source: Source) -> str:
    return next((_field(block, name) for name in _spec(block).picks.get(source, ())), "")


def _field(block: Block, name: str) -> str:
    return _text(_member(_member(block, "fields"), name))


def _plugged(block: Block, socket: str) -> list[Block]:
    connection = _member(_member(block, "inputs"), socket)
    found = (_member(connection, role) for role in ("block", "shadow"))
    return [each for each in found if isinstance(each, dict)]


def _member(holder: Any, key: str) -> Any:
    return holder.get(key) if isinstance(holder, dict) else None


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
