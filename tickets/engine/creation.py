"""Creating tickets: for an application, for a built-in type, or as the children of a ticket.

Every way, adoption too, takes the same three steps for a whole list of tickets: `new_ticket`,
`insert`, and `begin`, which links the subjects and writes the first row of history.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from datetime import datetime
from typing import Any, NamedTuple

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
from tickets.engine import due, lanes, linking, sql
from tickets.engine.actors import Actor
from tickets.engine.changes import Changes
from tickets.engine.tasks import opening, steps
from tickets.errors import BadArguments, TicketError
from tickets.models import Move, Ticket
from tickets.models.tickets import erased_key, stored_keys

MAX_KEY = 200
CHUNK = 2000
"""The most tickets that go into one statement."""


class Birth(NamedTuple):
    """A new ticket, its subject if its type has subjects, and who history says created it."""

    ticket: Ticket
    subject: Any
    actor: str
    user: Any = None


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
    now = timezone.now()
    status = status or _start_of(ticket_type, subject)
    ticket = requested_ticket(ticket_type, now, key, status, lane, priority)
    actor = Actor.of(by)
    birth = Birth(ticket, subject, actor.name, actor.user)
    _create(ticket_type, [birth], [inputs], now, by_save=True)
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
    lists = {"subjects": subjects, "inputs": inputs, "keys": keys}
    shared = {"status": status, "lane": lane, "priority": priority}
    columns = _columns(lists, shared)
    now, actor = timezone.now(), Actor.of(by)
    births = []
    for subject, _, key, start, *place in zip(*columns.values(), strict=True):
        start = start or _start_of(ticket_type, subject)
        ticket = requested_ticket(ticket_type, now, key, start, *place)
        births.append(Birth(ticket, subject, actor.name, actor.user))
    _create(ticket_type, births, columns["inputs"], now, by_save=ticket_type.save_subjects)
    return [birth.ticket for birth in births]


def create_caused(
    ticket_type: TicketType, subjects: Sequence[tuple[Any, Ticket]], now: datetime
) -> None:
    """Create tickets of a built-in type. Each new subject comes with the ticket that caused it."""
    births = [
        Birth(new_ticket(ticket_type, now, cause=cause), subject, f"ticket:{cause.pk}")
        for subject, cause in subjects
    ]
    insert([birth.ticket for birth in births])
    begin(ticket_type, births, Changes(now))


def spawn(parent: Ticket, spawns: Sequence[Spawn], now: datetime) -> dict[str, Any]:
    """Create the children whose keys a locked parent does not have yet. Returns the parent's
    changed columns, for the caller to write."""
    wanted: dict[str, dict[str, Spawn]] = defaultdict(dict)
    for each in spawns:
        wanted[each.type].setdefault(_checked_key(each.key), each)
    by_type: dict[TicketType, list[Birth]] = defaultdict(list)
    for type_name, by_key in wanted.items():
        child_type = registry.get(type_name)
        siblings = Ticket.objects.filter(
            parent=parent, type=type_name, key__in=stored_keys(*by_key)
        )
        existing = set(siblings.values_list("key", flat=True))
        for key, each in by_key.items():
            if existing.isdisjoint(stored_keys(key)):
                child = new_ticket(child_type, now, key, cause=parent)
                child.parent = parent
                subject = _from_inputs(child_type, child, each.inputs)
                by_type[child_type].append(Birth(child, subject, f"ticket:{parent.pk}"))
    if not (born := [birth.ticket for births in by_type.values() for birth in births]):
        return {}
    insert(born)
    for child_type, births in by_type.items():
        begin(child_type, births, Changes(now), by_save=True)
    counts = parent.child_counts
    # A child that starts in a finished status will make no move that tells its parent.
    outcomes = Counter(counts["outcomes"]) + Counter(
        registry.names(c.type, first=True).of("status", c.status) for c in born if c.finished_at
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
            subject.ticket = new_ticket(parent_type, now)
            subject.ticket.save()
        ticket = new_ticket(child_type, now, child.key, cause=subject.ticket)
        ticket.parent = subject.ticket
        _from_inputs(child_type, ticket, child.inputs)
        transaction.set_rollback(True)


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
        key=None if key is None else _checked_key(key),
        status=status,
        status_entered_at=now,
        created_at=now,
        lane=cause.lane if cause else "",
        priority=cause.priority if cause else 0,
        due_at=due.after_creation(now, idle=finished).at,
        finished_at=now if finished else None,
        trace=tracing.current() if tracing.ON and not finished else "",
    )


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
        sql.create(tickets)
    except IntegrityError:
        if not keys:
            raise
        which = f"the key {min(keys)!r}" if len(keys) == 1 else "one of these keys"
        raise _duplicate(tickets[0].type, which) from None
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
) -> None:
    """Link saved tickets to their subjects, and write their first rows of history and their hints.
    With `by_save`, a new subject is stored by its own `save()`."""
    if ticket_type.subjects is not None:
        linking.link(ticket_type, [(each.ticket, each.subject) for each in births], by_save)
    for ticket, subject, actor, user in births:
        first = {"stay": 1, "target": ticket.status, "action": action, "at": ticket.created_at}
        changes.move(ticket, sql.instance(Move, ticket_id=ticket.pk, actor=actor, **first))
        if ticket.due_at and not ticket.paused:
            changes.hint_due(ticket.queue, ticket.pk, ticket.due_at)
        if user is not None:
            steps.record(ticket, None, user, changes)
        if ticket.status in ticket_type.tasks:
            entered = ticket.status_entered_at
            # An adopted row is in its status already, whatever becomes of its task.
            task = opening.plan(
                ticket_type, ticket.status, ticket, subject, entered, must_open=action != "create"
            )
            opening.write(ticket, ticket.stay, task, actor, changes)
    changes.save()


def _create(
    ticket_type: TicketType,
    births: list[Birth],
    inputs: Sequence[Mapping[str, Any] | None],
    now: datetime,
    by_save: bool,
) -> None:
    """Create an application's tickets. One that has no subject is made from its `inputs`."""
    has_subjects = ticket_type.subjects is not None
    for (ticket, subject, *_), given in zip(births, inputs, strict=True):
        if subject is not None and (given or not has_subjects):
            raise TicketError("bad_subject", f"Make a {ticket_type.name} ticket from inputs alone.")
        if not has_subjects:
            _from_inputs(ticket_type, ticket, given or {})
    linking.check_kind(ticket_type, [each.subject for each in births if each.subject is not None])
    with transaction.atomic():
        for start in range(0, len(births), CHUNK):
            chunk = births[start : start + CHUNK]
            # Tickets are saved first, so that a repeated request fails on its duplicate key, and
            # not on some unique field of the subject that the first request made.
            insert([birth.ticket for birth in chunk])
            if has_subjects:
                for index, (ticket, subject, *_) in enumerate(chunk):
                    if subject is None:
                        made = _from_inputs(ticket_type, ticket, inputs[start + index] or {})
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


def _checked_key(key: Any) -> str:
    if not (isinstance(key, str) and 0 < len(key) <= MAX_KEY and key.isprintable()):
        raise BadArguments("bad_arguments", f"A key is 1 to {MAX_KEY} printable characters.")
    return key


def _duplicate(type_name: str, which: str) -> TicketError:
    return TicketError("duplicate_key", f"A {type_name} ticket has {which} already.")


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
