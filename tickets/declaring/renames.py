"""Declared renames: refusing those that cannot be followed, and following a status's in rows."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.db.models.signals import post_init
from msgspec import UNSET

from blocks.contract import CANCEL, DEFERRED_RECHECK, Status, TicketType, queue_name, split_queue
from blocks.renames import Named, names_of


def mistakes(described: TicketType, pattern: re.Pattern[str]) -> Iterator[str]:
    """What is wrong with the type's former names. Each must match `pattern`."""
    for kind, things in _groups(described):
        if malformed := [text for each in things for text in _malformed(kind, each, pattern)]:
            yield from malformed
            continue
        owners = {thing.name: thing for thing in things}
        for thing in things:
            others = list(names_of(thing))
            others.remove(thing.name)
            for name in others:
                said = f"{kind} {thing.name!r} cannot also be called {name!r}"
                if (owner := owners.get(name)) is None:
                    owners[name] = thing
                elif owner is thing:
                    yield f"{kind} {thing.name!r} has the name {name!r} twice"
                elif owner.name == name:
                    yield f"{said}, since that is the name of another {kind}"
                else:
                    yield f"{said}, since {owner.name!r} claims that name too"
    for event in described.events:
        if event.was and CANCEL in names_of(event):
            yield f"the event {CANCEL!r} is Usher's own, so nothing is renamed to it or from it"
    if any(each.was and each.name == DEFERRED_RECHECK.name for each in described.settings):
        yield f"the setting {DEFERRED_RECHECK.name} is Usher's own, so nothing is renamed to it"


def _groups(described: TicketType) -> Iterator[tuple[str, Sequence[Named]]]:
    """Each list within which a name must mean one thing."""
    yield "status", described.statuses
    yield "context field", described.context
    yield "input", described.inputs
    yield "setting", described.settings
    yield "event", described.events
    yield "operation", described.operations
    yield "action", described.actions
    yield from ((f"field of {each.name}", each.fields) for each in described.events)
    yield from ((f"field of {each.name}", each.fields) for each in described.messages)
    yield from ((f"argument of {each.name}", each.arguments) for each in described.actions)
    for each in described.operations:
        yield f"argument of {each.name}", each.arguments
        yield f"result field of {each.name}", each.result


def _malformed(kind: str, thing: Named, pattern: re.Pattern[str]) -> Iterator[str]:
    if thing.was is not UNSET and not isinstance(thing.was, tuple):
        example = thing.was if isinstance(thing.was, str) else "OLD"
        yield f"was= of {kind} {thing.name!r} takes a list, oldest first: was=[{example!r}]"
        return
    if isinstance(thing, Status) and not isinstance(thing.will_be or "", str):
        yield f"will_be= of {kind} {thing.name!r} takes one name"
        return
    # The names of settings, arguments and payloads' fields are held to no pattern.
    strict = kind in ("status", "context field", "input", "event", "operation", "action")
    for name in names_of(thing):
        if name != thing.name and not (isinstance(name, str) and name):
            yield f"was= of {kind} {thing.name!r} holds {name!r}, which is not a name"
        elif name != thing.name and strict and not pattern.fullmatch(name):
            yield f"{name!r}, another name of {kind} {thing.name!r}, must match {pattern.pattern}"


_present_queues: dict[str, str] = {}
"""For a queue under each other name of its status, the present queue."""


def follow_statuses(types: Mapping[str, Iterable[Status]]) -> None:
    """Have tickets and handler keys show present statuses, whatever their rows hold. A project
    that renames no status never connects the receivers."""
    _present_queues.clear()
    _present_queues.update(
        (queue_name(type_name, name), queue_name(type_name, status.name))
        for type_name, statuses in types.items()
        for status in statuses
        for name in names_of(status)
        if name != status.name
    )
    if _present_queues:
        post_init.connect(_on_ticket, sender="tickets.Ticket")
        post_init.connect(_on_key, sender="tickets.HandlerKey")


def any_status() -> bool:
    """Whether any type's status has a second name."""
    return bool(_present_queues)


def _on_ticket(instance: Any, **_: Any) -> None:
    loaded = vars(instance)  # Reading a deferred column would cost a query.
    if queue := _present_queues.get(queue_name(loaded.get("type", ""), loaded.get("status", ""))):
        instance.status = split_queue(queue)[1]


def _on_key(instance: Any, **_: Any) -> None:
    if queues := vars(instance).get("queues"):
        instance.queues = list(dict.fromkeys(_present_queues.get(each, each) for each in queues))
