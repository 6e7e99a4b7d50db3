"""Creating tickets: for an application, for a built-in type, or as the children of a ticket."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from datetime import datetime
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import IntegerField, Model
from django.utils import timezone

from blocks.renames import renamed
from handlers import tracing
from handlers.record import MAX_MEMORY_BYTES, Spawn
from handlers.runtime.secrets import Secrets
from tickets.declaring import arguments, registry
from tickets.declaring.types import TicketType
from tickets.engine import due, lanes
from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.errors import BadArguments, TicketError
from tickets.models import Move, Ticket

MAX_KEY = 200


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
    is adopted: only its link is written, and `status` may say where it starts.

    The lanes of a queue take turns, and within a lane a higher `priority` goes sooner. The ticket
    keeps both for life, and its children and deliveries inherit them.
    """
    lanes.check(lane, priority)
    status = registry.names(ticket_type.name).of("status", status or ticket_type.initial)
    if status not in ticket_type.statuses:
        raise TicketError("unknown_status", f"{ticket_type.name} has no status {status!r}.")
    if subject is not None and (ticket_type.subjects is None or inputs):
        raise TicketError("bad_subject", f"Make a {ticket_type.name} ticket from inputs alone.")
    if key is None and ticket_type.needs_key:
        raise BadArguments("bad_arguments", f"key is required for the type {ticket_type.name}.")
    changes = Changes(timezone.now())
    ticket = _new(ticket_type, status, key, changes.now)
    ticket.lane, ticket.priority = lane, int(priority)
    with transaction.atomic():
        # The ticket is saved first, so that a repeated request fails on its duplicate key, and not
        # on some unique field of the subject that the first request made.
        _insert(ticket)
        if subject is None:
            subject = _from_inputs(ticket_type, ticket, inputs or {})
            if ticket.inputs:
                ticket.save(update_fields=("inputs",))
        _begin(ticket, subject, Actor.of(by).name, changes)
        changes.save()
    return ticket


def create_many(
    ticket_type: TicketType, subjects: Sequence[tuple[Any, Ticket]], now: datetime
) -> None:
    """Create tickets of a built-in type in a few statements. Each new subject comes with the
    ticket that has caused it."""
    tickets = [_new(ticket_type, ticket_type.initial, None, now, cause) for _, cause in subjects]
    Ticket.objects.bulk_create(tickets)
    changes = Changes(now)
    for ticket, (subject, cause) in zip(tickets, subjects, strict=True):
        subject.ticket = ticket
        changes.insert(subject)
        _begin(ticket, None, f"ticket:{cause.pk}", changes)
    changes.save()


def spawn(parent: Ticket, spawns: Sequence[Spawn], now: datetime) -> dict[str, Any]:
    """Create the children whose keys a locked parent does not have yet. Returns the parent's
    changed columns, for the caller to write."""
    wanted: dict[str, dict[str, Spawn]] = defaultdict(dict)
    for each in spawns:
        wanted[each.type].setdefault(_checked_key(each.key), each)
    born = []
    for type_name, by_key in wanted.items():
        child_type = registry.get(type_name)
        siblings = Ticket.objects.filter(parent=parent, type=type_name, key__in=by_key)
        existing = set(siblings.values_list("key", flat=True))
        for key, each in by_key.items():
            if key not in existing:
                child = _new(child_type, child_type.initial, key, now, parent)
                child.parent = parent
                born.append((child, _from_inputs(child_type, child, each.inputs)))
    if not born:
        return {}
    Ticket.objects.bulk_create(child for child, _ in born)
    changes = Changes(now)
    for child, subject in born:
        _begin(child, subject, f"ticket:{parent.pk}", changes)
    changes.save()
    counts = parent.child_counts
    # A child that starts in a finished status will make no move that tells its parent.
    outcomes = Counter(counts["outcomes"]) + Counter(
        registry.names(c.type, first=True).of("status", c.status) for c, _ in born if c.finished_at
    )
    parent.children = {
        "spawned": counts["spawned"] + len(born),
        "ended": outcomes.total(),
        "outcomes": dict(outcomes),
    }
    return {"children": parent.children}


def rehearse_spawn(parent_type: TicketType, subject: Any, child: Spawn, now: datetime) -> None:
    """Raise what this spawn would raise, if the subject's ticket made it now. Nothing is kept.

    The subject need not have a ticket yet. The child's own subject is validated and never saved,
    so no signal tells the application of it.
    """
    child_type = registry.get(child.type)
    with transaction.atomic():
        if subject.ticket_id is None:
            subject = copy(subject)
            subject.ticket = _new(parent_type, parent_type.initial, None, now)
            subject.ticket.save()
        ticket = _new(child_type, child_type.initial, child.key, now, subject.ticket)
        ticket.parent = subject.ticket
        _from_inputs(child_type, ticket, child.inputs)
        transaction.set_rollback(True)


def _new(
    ticket_type: TicketType,
    status: str,
    key: str | None,
    now: datetime,
    cause: Ticket | None = None,
) -> Ticket:
    """An unsaved ticket. It inherits the lane and priority of the ticket that is its `cause`."""
    finished, timing = ticket_type.is_finished(status), due.Timing.from_settings()
    return Ticket(
        type=ticket_type.name,
        key=None if key is None else _checked_key(key),
        status=status,
        status_entered_at=now,
        created_at=now,
        lane=cause.lane if cause else "",
        priority=cause.priority if cause else 0,
        due_at=due.after_move(now, timing, idle=finished).at,
        finished_at=now if finished else None,
        trace=tracing.current() if tracing.ON and not finished else "",
    )


def _checked_key(key: str) -> str:
    if not (0 < len(key) <= MAX_KEY and key.isprintable()):
        raise BadArguments("bad_arguments", f"A key is 1 to {MAX_KEY} printable characters.")
    return key


def _insert(ticket: Ticket) -> None:
    try:
        ticket.save()
    except IntegrityError:
        detail = f"A {ticket.type} ticket has the key {ticket.key!r} already."
        raise TicketError("duplicate_key", detail) from None


def _from_inputs(ticket_type: TicketType, ticket: Ticket, given: Mapping[str, Any]) -> Model | None:
    """Make an unsaved subject from inputs. For a type with no subject, store them in the ticket."""
    arguments.bounded(given, "inputs", MAX_MEMORY_BYTES)
    inputs = arguments.parse(ticket_type.inputs, given, allow_nul=ticket_type.subjects is None)
    if ticket_type.subjects is None:
        stored = renamed(inputs, ticket_type.inputs, first=True, flat=True)
        ticket.inputs = msgspec.to_builtins(stored) or None
        return None
    if ticket_type.make_subject is None:
        detail = f"A {ticket_type.name} ticket is made from its subject, by its own app."
        raise BadArguments("bad_subject", detail)
    try:
        subject = ticket_type.make_subject(inputs, ticket.parent)
        _refuse_fractions(subject)
        subject.full_clean(exclude=["ticket"])
    except ValidationError as error:
        problems = ValidationError(error.update_error_dict({})).message_dict
        said = (f"{name}: {' '.join(each)}" for name, each in problems.items())
        failure: TicketError = BadArguments(
            "bad_arguments", " ".join(said).replace("__all__: ", "")
        )
    except TicketError as error:
        failure = error
    else:
        return subject
    # A message may quote the value that is wrong, and a spawn's error is kept in a pass's record.
    secrets = Secrets()
    secrets.learn(renamed(given, ticket_type.inputs, flat=True), ticket_type.inputs)
    failure.detail = secrets.hide(failure.detail)
    failure.args = (failure.code, failure.detail)
    raise failure


def _refuse_fractions(subject: Model) -> None:
    """Refuse a fraction in an integer field, which Django's validation would silently cut off."""
    for field in subject._meta.concrete_fields:
        value = getattr(subject, field.attname)
        if isinstance(field, IntegerField) and isinstance(value, float) and not value.is_integer():
            raise ValidationError({field.name: "Enter a whole number."})


def _begin(ticket: Ticket, subject: Any, actor: str, changes: Changes) -> None:
    """Link a saved ticket to its subject, and add its first row of history and its hint."""
    if subject is not None:
        unlinked = type(subject)._base_manager.filter(pk=subject.pk, ticket=None)
        if not subject._state.adding and not unlinked.update(ticket=ticket):
            detail = f"{subject._meta.label} {subject.pk} has a ticket already."
            raise TicketError("has_ticket", detail)
        subject.ticket = ticket
        if subject._state.adding:
            subject.save()
    move = Move(
        ticket=ticket, stay=1, target=ticket.status, action="create", actor=actor, at=changes.now
    )
    changes.move(ticket, move)
    changes.hint_due(ticket.queue, ticket.pk, changes.now)
