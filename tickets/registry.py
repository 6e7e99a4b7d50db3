"""Every declared ticket type, and the contract made from them with no query."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from django.core.exceptions import ImproperlyConfigured

from blocks.contract import Contract

if TYPE_CHECKING:
    from tickets.types import TicketType

_types: dict[str, TicketType] = {}


def register(ticket_type: TicketType) -> None:
    if ticket_type.name in _types:
        raise ImproperlyConfigured(f"Ticket type {ticket_type.name!r} is declared twice.")
    _types[ticket_type.name] = ticket_type
    changed()


def unregister(name: str) -> None:
    del _types[name]
    changed()


def changed() -> None:
    contract.cache_clear()
    contract_digest.cache_clear()


def get(name: str) -> TicketType:
    return _types[name]


def find(name: str) -> TicketType | None:
    """None for a type whose app was removed while its tickets stayed."""
    return _types.get(name)


def types() -> list[TicketType]:
    return [_types[name] for name in sorted(_types)]


def queues() -> list[str]:
    """Every queue that can have a handler."""
    return [
        ticket_type.queue(status.name)
        for ticket_type in types()
        for status in ticket_type.statuses.values()
        if not status.final
    ]


def capabilities() -> list[str]:
    actions = (action for ticket_type in contract().types for action in ticket_type.actions)
    return sorted({action.capability for action in actions if action.capability})


@cache
def contract() -> Contract:
    return Contract(tuple(ticket_type.describe() for ticket_type in types()))


@cache
def contract_digest() -> str:
    return contract().digest()
