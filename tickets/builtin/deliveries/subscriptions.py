"""Webhooks that the host application asks for in a setting, and that no handler has to send."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.dispatch import receiver
from django.utils import timezone

from blocks.contract import Message, queue_name
from tickets.builtin.deliveries.sending import enqueue, new_delivery
from tickets.declaring import registry
from tickets.engine import gathering, signals
from tickets.engine.transactions import id_of
from tickets.errors import BadArguments, TicketError
from tickets.models import Move, Ticket

SETTING = "USHER_SUBSCRIPTIONS"
STATUS_CHANGED = "ticket.status_changed"

declared_topics: set[str] = set()


class Topic:
    """Something beside status changes that destinations can subscribe to."""

    def __init__(self, name: str) -> None:
        self.name = name
        declared_topics.add(name)

    @property
    def destinations(self) -> list[str]:
        return [name for name, topics in subscriptions().items() if self.name in topics]

    def announce(self, ticket: int, message: str, each: Iterable[Mapping[str, Any]]) -> None:
        """Send subscribers a webhook for each item, from an action of this ticket. With no
        subscriber, the items are never read."""
        self.announce_many(message, ((ticket, data) for data in each))

    def announce_many(self, message: str, each: Iterable[tuple[int, Mapping[str, Any]]]) -> None:
        """The same for pairs of a ticket's id and an item, from a function of `call.write`."""
        if (destinations := self.destinations) and (pairs := [(id_of(t), d) for t, d in each]):
            if not all(isinstance(data, Mapping) for _, data in pairs):
                raise BadArguments("bad_arguments", f"Each {message} takes a dict of data.")
            senders, ids = gathering.locked_tickets(), {pk for pk, _ in pairs}
            if not all(pk in senders for pk in ids):
                senders = Ticket.objects.only("lane", "priority").in_bulk(ids)
                if unknown := ids - senders.keys():
                    raise TicketError("not_found", f"There is no ticket {min(unknown)}.")
            messages = [Message(message, destination) for destination in destinations]
            rows = [
                new_delivery(senders[ticket], addressed, data)
                for ticket, data in pairs
                for addressed in messages
            ]
            enqueue(rows, timezone.now())


def subscriptions() -> Mapping[str, Sequence[str]]:
    """For each destination, its topics."""
    given = getattr(settings, SETTING, None)
    if given is None:
        given = os.environ.get(SETTING, "")
    if isinstance(given, str):
        pairs = [part.partition("=") for part in given.split(";") if part.strip()]
        given = {}
        for name, _, topics in pairs:
            given.setdefault(name.strip(), []).extend(topics.replace(",", " ").split())
    if not isinstance(given, Mapping) or not all(
        topics and isinstance(topics, list | tuple) for topics in given.values()
    ):
        raise ImproperlyConfigured(
            f"{SETTING} gives each destination a list of topics: 'shop=service_request,offers' "
            "in the environment, or {'shop': ['service_request', 'offers']} in Python."
        )
    return given


@receiver(signals.moved)
def _on_moved(moves: Sequence[tuple[Ticket, Move]], **_: Any) -> None:
    rows = [
        new_delivery(ticket, Message(STATUS_CHANGED, destination), _describe(ticket, move))
        for destination, topics in subscriptions().items()
        for ticket, move in moves
        if ticket.type in topics
        or any(
            name in topics for name in registry.queue_names(queue_name(ticket.type, move.target))
        )
        if ticket.type != "delivery"  # Each would cause another.
    ]
    if rows:
        enqueue(rows, moves[0][1].at)


def _describe(ticket: Ticket, move: Move) -> dict[str, Any]:
    action = registry.get(ticket.type).actions.get(move.action) if move.source else None
    return {
        "from": move.source or None,
        "to": move.target,
        "stay": move.stay,
        "action": move.action,
        "outcome": (action and action.spec.outcome) or None,
    }
