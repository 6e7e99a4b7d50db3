"""The steps that make a ticket, whether it is created, spawned, sent or adopted.

There are three, each for a whole list of tickets: `new_ticket`, `insert`, and `begin`, which links
the subjects and writes the first row of history.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import IntegrityError, connection

from handlers import tracing
from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import due, gathering, lanes, linking, prepared, sql
from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.engine.tasks import opening, steps
from tickets.errors import BadArguments, TicketError
from tickets.models import Move, Ticket
from tickets.models.tickets import erased_key

MAX_KEY = 200


class Birth(NamedTuple):
    """A new ticket, its subject if its type has subjects, and who history says created it."""

    ticket: Ticket
    subject: Any
    actor: Actor


def create_caused(births: Sequence[Birth]) -> None:
    """Store tickets that other tickets have caused, which are locked. Their types may differ."""
    insert([birth.ticket for birth in births])
    by_type: dict[str, list[Birth]] = defaultdict(list)
    for birth in births:
        by_type[birth.ticket.type].append(birth)
    for name, of_type in by_type.items():
        begin(registry.get(name), of_type, Changes(of_type[0].ticket.created_at))


def requested_ticket(
    ticket_type: TicketType, now: datetime, key: Any, status: Any, lane: Any, priority: Any
) -> Ticket:
    """An unsaved ticket, from values that an application has given, and that are checked here."""
    lanes.check(lane, priority)
    if isinstance(status, str):
        status = registry.names(ticket_type.name).of("status", status)
    if not isinstance(status, str) or status not in ticket_type.statuses:
        raise TicketError("unknown_status", f"{ticket_type.name} has no status {status!r}.")
    if key is None and ticket_type.needs_key:
        raise BadArguments("bad_arguments", f"key is required for the type {ticket_type.name}.")
    ticket = new_ticket(ticket_type, now, key, ticket_type.statuses[status].name)
    ticket.lane, ticket.priority = lane, int(priority)
    return ticket


def new_ticket(
    ticket_type: TicketType,
    now: datetime,
    key: str | None = None,
    status: str | None = None,
    cause: Ticket | None = None,
) -> Ticket:
    """An unsaved ticket. It inherits the lane and priority of the ticket that is its `cause`."""
    status = status or ticket_type.initial
    finished = ticket_type.is_finished(status)
    return sql.instance(
        Ticket,
        type=ticket_type.name,
        key=None if key is None else checked_key(key),
        status=status,
        status_entered_at=now,
        created_at=now,
        lane=cause.lane if cause else "",
        priority=cause.priority if cause else 0,
        due_at=due.after_creation(now, idle=finished).at,
        finished_at=now if finished else None,
        trace=tracing.current() if tracing.ON and not finished else "",
    )


def reserve_id() -> int | None:
    """An id for a ticket that a batch will insert later, or None if the database gives none ahead.
    One statement takes an id for each of the batch's tickets, and those left over are gaps."""
    if connection.vendor != "postgresql":
        return None
    spare = gathering.once(_spare_ids)
    if not spare:
        with connection.cursor() as cursor:
            # An insert takes its id with no right to the sequence, so a role may have none.
            cursor.execute(
                "SELECT nextval(ids) FROM pg_get_serial_sequence(%s, 'id') AS ids,"
                " generate_series(1, %s) WHERE has_sequence_privilege(ids, 'USAGE, UPDATE')",
                [Ticket._meta.db_table, max(1, len(gathering.locked_tickets()))],
            )
            spare += sorted((pk for [pk] in cursor.fetchall()), reverse=True)
    return spare.pop() if spare else None


def _spare_ids(_: object) -> list[int]:
    return []


def insert(tickets: Sequence[Ticket]) -> None:
    """Save new tickets, which gives them their ids. It must be inside a transaction."""
    keys = Counter(each.key for each in tickets if each.key and not each.parent_id)
    # The database's refusal would end the transaction, and not say which of the keys it was.
    if keys.total() > 1:
        [(key, times)] = keys.most_common(1)
        if times > 1:
            raise TicketError("duplicate_key", f"The key {key!r} is given {times} times.")
        used = Ticket.objects.filter(type=tickets[0].type, key__in=keys, parent=None)
        for ticket in used[:1]:
            raise _duplicate(ticket.type, f"the key {ticket.key!r}")
    try:
        sql.create([each for each in tickets if each.pk is not None])
        sql.create([each for each in tickets if each.pk is None])
    except IntegrityError:
        if not keys:
            raise
        which = f"the key {min(keys)!r}" if len(keys) == 1 else "one of these keys"
        raise _duplicate(tickets[0].type, which) from None
    prepared.note_new_tickets(connection, len(tickets))
    # This check comes after the insert, which has waited for any erasure that was under way.
    if digests := {erased_key(key): key for key in keys}:
        for erased in Ticket.objects.filter(type=tickets[0].type, key__in=digests, parent=None)[:1]:
            raise _duplicate(erased.type, f"the key {digests[erased.key or '']!r}")


def begin(
    ticket_type: TicketType,
    births: Sequence[Birth],
    changes: Changes,
    *,
    by_save: bool = False,
    action: str = "create",
    must_open: bool = False,
) -> None:
    """Link saved tickets to their subjects, and write their first rows of history and their hints.

    With `by_save`, a new subject is stored by its own `save()`. With `must_open`, for a row that is
    in its status already, a task opens even if one of the application's functions fails.
    """
    if ticket_type.subjects is not None:
        linking.link(ticket_type, [(each.ticket, each.subject) for each in births], by_save)
    for ticket, subject, actor in births:
        first = {"stay": 1, "target": ticket.status, "action": action, "at": ticket.created_at}
        changes.move(ticket, sql.instance(Move, ticket_id=ticket.pk, actor=actor.name, **first))
        if ticket.due_at and not ticket.paused:
            changes.hint_due(ticket.queue, ticket.pk, ticket.due_at)
        if actor.user is not None:
            steps.record(ticket, None, actor.user, changes)
        if ticket.status in ticket_type.tasks:
            entered = ticket.status_entered_at
            task = opening.plan(
                ticket_type, ticket.status, ticket, subject, entered, must_open=must_open
            )
            opening.write(ticket, ticket.stay, task, actor.name, changes)
    changes.save()


def checked_key(key: Any) -> str:
    if not (isinstance(key, str) and 0 < len(key) <= MAX_KEY and key.isprintable()):
        raise BadArguments("bad_arguments", f"A key is 1 to {MAX_KEY} printable characters.")
    return key


def _duplicate(type_name: str, which: str) -> TicketError:
    return TicketError("duplicate_key", f"A {type_name} ticket has {which} already.")
