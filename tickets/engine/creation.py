"""Creating tickets for an application, one or many at a time. `births` has the steps."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import creators, linking
from tickets.engine.actors import Actor
from tickets.engine.births import Birth, begin, insert, requested_ticket
from tickets.engine.changes import Changes
from tickets.errors import BadArguments, TicketError
from tickets.models import Ticket

CHUNK = 2000
"""The most tickets that go into one statement."""


def create(
    ticket_type: TicketType,
    subject: Model | None = None,
    *,
    by: Any,
    key: str | None = None,
    inputs: Mapping[str, Any] | None = None,
    status: str | None = None,
    lane: str = "",
    priority: int = 0,
) -> Ticket:
    """Create a ticket, from a subject, which is saved with it, or else from the type's `inputs`.

    `by` is a user or a name, for history; permissions are the caller's to check. `key` is the
    application's own name for the ticket, unique within the type. A subject that is saved already
    must be as it is stored: only its link is written, and `status` may say where it starts.

    The lanes of a queue take turns, and within a lane a higher `priority` goes sooner. The ticket
    keeps both for life, and its children and deliveries inherit them.
    """
    registry.require_type(ticket_type)
    now = timezone.now()
    status = status or _start_of(ticket_type, subject)
    ticket = requested_ticket(ticket_type, now, key, status, lane, priority)
    _create(ticket_type, [Birth(ticket, subject, Actor.of(by))], [inputs], now, by_save=True)
    return ticket


def create_many(
    ticket_type: TicketType,
    subjects: Iterable[Model] | None = None,
    *,
    by: Any,
    keys: Iterable[str | None] | None = None,
    inputs: Iterable[Mapping[str, Any]] | None = None,
    status: str | Sequence[str] | None = None,
    lane: str | Sequence[str] = "",
    priority: int | Sequence[int] = 0,
) -> list[Ticket]:
    """Create a ticket for each of the `subjects` or `inputs`, or none if any fails. Returns the
    tickets in the same order.

    The arguments mean what they do for `create`. `status`, `lane` and `priority` are each one value
    for all, or a list. New subjects are inserted in bulk, so their `save()` is called only if the
    type has `save_subjects`.
    """
    registry.require_type(ticket_type)
    lists = {"subjects": subjects, "inputs": inputs, "keys": keys}
    shared = {"status": status, "lane": lane, "priority": priority}
    columns = _columns(lists, shared)
    now, actor = timezone.now(), Actor.of(by)
    births = []
    for subject, _, key, start, *place in zip(*columns.values(), strict=True):
        start = start or _start_of(ticket_type, subject)
        ticket = requested_ticket(ticket_type, now, key, start, *place)
        births.append(Birth(ticket, subject, actor))
    _create(ticket_type, births, columns["inputs"], now, by_save=ticket_type.save_subjects)
    return [birth.ticket for birth in births]


def _create(
    ticket_type: TicketType,
    births: list[Birth],
    inputs: Sequence[Mapping[str, Any] | None],
    now: datetime,
    by_save: bool,
) -> None:
    """Create an application's tickets. One that has no subject is made from its `inputs`."""
    has_subjects = ticket_type.subjects is not None
    for (ticket, subject, _), given in zip(births, inputs, strict=True):
        if subject is not None and (given or not has_subjects):
            raise TicketError("bad_subject", f"Make a {ticket_type.name} ticket from inputs alone.")
        if not has_subjects:
            creators.from_inputs(ticket_type, ticket, given or {})
    linking.check_kind(ticket_type, [each.subject for each in births if each.subject is not None])
    with transaction.atomic():
        for start in range(0, len(births), CHUNK):
            chunk = births[start : start + CHUNK]
            # Tickets are saved first, so that a repeated request fails on its duplicate key, and
            # not on some unique field of the subject that the first request made.
            insert([birth.ticket for birth in chunk])
            if has_subjects:
                for index, (ticket, subject, _) in enumerate(chunk):
                    if subject is None:
                        made = creators.from_inputs(
                            ticket_type, ticket, inputs[start + index] or {}
                        )
                        chunk[index] = chunk[index]._replace(subject=made)
                linking.take(ticket_type, [birth.subject for birth in chunk])
            begin(ticket_type, chunk, Changes(now), by_save=by_save)


def _columns(lists: Mapping[str, Any], shared: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The arguments of `create_many`, each as a list with one value for each ticket."""
    given = {name: values for name, values in lists.items() if values is not None}
    if not given:
        raise BadArguments("bad_arguments", "Give subjects, inputs or keys.")
    for name, values in given.items():
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise BadArguments("bad_arguments", f"{name} is a list, with one for each ticket.")
    given |= {name: values for name, values in shared.items() if isinstance(values, list | tuple)}
    given = {name: list(values) for name, values in given.items()}
    count = max(map(len, given.values()))
    if any(len(values) != count for values in given.values()):
        lengths = ", ".join(f"{name} has {len(values)}" for name, values in given.items())
        raise BadArguments("bad_arguments", f"The lists differ in length: {lengths}.")
    if not all(isinstance(each, Mapping | None) for each in given.get("inputs", ())):
        raise BadArguments("bad_arguments", "Each ticket's inputs are a dict.")
    return {name: given.get(name, [value] * count) for name, value in {**lists, **shared}.items()}


def _start_of(ticket_type: TicketType, subject: Any) -> str:
    """The type's first status, unless the subject's `status_field` names another."""
    if ticket_type.status_field and isinstance(subject, Model):
        held = str(getattr(subject, ticket_type.status_field, ""))
        if registry.names(ticket_type.name).of("status", held) in ticket_type.statuses:
            return held
    return ticket_type.initial
