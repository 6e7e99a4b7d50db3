"""Looking up the declared ticket types, and the contract that is made from them."""

from functools import lru_cache

from blocks.contract import Contract
from tickets.declaring.types import TicketType, declarations


def get(name: str) -> TicketType:
    return declarations.types[name]


def find(name: str) -> TicketType | None:
    """The type of this name, or None if its app was removed while its tickets stayed."""
    return declarations.types.get(name)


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


@lru_cache(maxsize=1)
def _contract_and_digest(revision: int) -> tuple[Contract, str]:
    made = Contract(tuple(ticket_type.describe() for ticket_type in types()))
    return made, made.digest()
