"""Looking up the declared ticket types, and the contract that is made from them."""

from collections.abc import Sequence
from functools import lru_cache

from django.db.models import Q

from blocks.contract import Contract, queue_name, split_queue
from blocks.renames import Names
from tickets.declaring.types import TicketType, declarations
from tickets.errors import BadArguments


def get(name: str) -> TicketType:
    return declarations.types[name]


def find(name: str) -> TicketType | None:
    """The type of this name, or None if its app was removed while its tickets stayed."""
    return declarations.types.get(name)


def require_type(given: object) -> None:
    """Refuse what an application has passed in place of a type, such as its name or its model."""
    if not isinstance(given, TicketType):
        what = f"the class {given.__name__}" if isinstance(given, type) else type(given).__name__
        detail = f"Give the TicketType itself, as your app declares it, and not {what}."
        raise BadArguments("bad_arguments", detail)


def is_stop(type_name: str, status: str) -> bool:
    """Whether a ticket in this status waits to be reopened, and so is never due."""
    ticket_type = declarations.types.get(type_name)
    return ticket_type is not None and status in ticket_type.stops


def types() -> list[TicketType]:
    return [declarations.types[name] for name in sorted(declarations.types)]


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


def contract() -> Contract:
    """The ticket types as the compiler, the editor and the workers see them."""
    return _contract_and_digest(declarations.revision)[0]


def contract_digest() -> str:
    """Sent with each claim, so that a worker notices when its copy of the contract is old."""
    return _contract_and_digest(declarations.revision)[1]


def names(type_name: str, *, first: bool = False) -> Names:
    """The table that gives the present names of a type's things, or their first names."""
    return _names(type_name, first, declarations.revision)


def present_queue(queue: str) -> str:
    return names(split_queue(queue)[0]).queue(queue)


def queue_names(*queues: str) -> list[str]:
    """These queues under every name that their statuses answer to."""
    return [
        queue_name(type_name, each)
        for type_name, status in map(split_queue, queues)
        for each in names(type_name).every("status", status)
    ]


def in_statuses(statuses: Sequence[str], path: str = "") -> Q:
    """A condition for the tickets in these statuses, whichever of its names each is given by or
    stored under. `path` leads to the ticket from another model, as `ticket__` does."""
    condition = Q(**{f"{path}status__in": statuses})
    for each in types():
        if others := sorted(set(names(each.name).every("status", *statuses)) - set(statuses)):
            condition |= Q(**{f"{path}type": each.name, f"{path}status__in": others})
    return condition


@lru_cache(maxsize=1024)
def _names(type_name: str, first: bool, revision: int) -> Names:
    return Names(contract(), type_name, first=first)


@lru_cache(maxsize=1)
def _contract_and_digest(revision: int) -> tuple[Contract, str]:
    made = Contract(tuple(ticket_type.describe() for ticket_type in types()))
    return made, made.digest()
