"""Taking the data out of finished tickets, for `erase` and for pruning.

What stays of a ticket is its outline: its type, the statuses that it had and when, its outcome and
its key, of which `erase` leaves only a digest. `Ticket.erased_at` then keeps anything more from
being stored for it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from django.apps import apps
from django.db import connection
from django.db.models import Model, Q, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from codegen import CompileError
from codegen.annex import read_annex, with_annex
from tickets.declaring import registry
from tickets.engine import families, lanes, wakes
from tickets.engine.actions import perform
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.engine.transactions import after_commit, id_of, write
from tickets.errors import Refused, TicketError
from tickets.models import (
    Delivery,
    Draft,
    Event,
    Incident,
    Lane,
    Move,
    Note,
    Pass,
    Queue,
    Reference,
    RequestedChange,
    Revision,
    Schedule,
    Snapshot,
    Step,
    Task,
    Ticket,
    Version,
    Waiter,
    Wake,
)
from tickets.models.tickets import ERASED_KEY_PREFIX, erased_key

ERASED = "(erased)"
RECORD = "data erased"
"""The action of the note that says who erased a ticket. No declared action has a space."""

DELETED: tuple[type[Model], ...] = (Pass, Snapshot, Event, Reference, Waiter, Task, Step)
"""Every row that these tables have for the ticket goes."""
BLANKED: dict[type[Model], dict[str, Any]] = {
    # A resting ticket that stayed paused would become due when it is resumed.
    Ticket: {"lane": "", "trace": "", "paused": False}
    | dict.fromkeys(("inputs", "memory", "stay_memory", "progress")),
    Move: {"arguments": None, "actor": ERASED},
    Delivery: {"fields": {}, "secrets": {}, "error": ""},
    Schedule: {"inputs": {}},
    Incident: {"example": ERASED},
}
"""The ticket's rows in these tables stay, with these values."""


@dataclass(frozen=True)
class Erasure:
    """What `erase` did, and what it could not reach."""

    tickets: list[int]
    """The ticket, its descendants, and the tickets of their deliveries."""
    discarded: list[int]
    """The tickets of the deliveries that had not been sent."""
    under_way: list[int]
    """Those of `discarded` that a worker had claimed already. That one attempt may still arrive."""
    pins: list[str]
    """The pinned examples that were made from any of the tickets, and so still hold its data."""


def erase(ticket: Ticket | int, *, by: Any) -> Erasure:
    """Take the data out of all that Usher keeps for a ticket, its descendants and their deliveries.
    Those that have not been sent are discarded. Subjects are the application's to erase.

    `by` is a user or a name, for the record; permissions are the caller's to check. Raises
    `Refused`, and changes nothing, if the ticket or a descendant is unfinished.

    It locks the tickets, so call it before you lock or save any subject in the same transaction.
    """
    ticket_id = id_of(ticket)
    return write(partial(_erase, ticket_id, Actor.of(by).name))


def _erase(ticket_id: int, actor: str) -> Erasure:
    family = _lock_finished_family(ticket_id)
    deliveries = [
        each
        for senders in families.chunks(family)
        for each in lock(list(families.deliveries_of([sender.pk for sender in senders])))
    ]
    now, every = timezone.now(), [*family, *deliveries]
    unsent = [each for each in deliveries if not each.finished_at]
    for chunk in families.chunks(unsent):
        for outcome in perform([Request(each.pk, "discard") for each in chunk], Actor(actor)):
            if isinstance(outcome, TicketError):
                raise outcome
    for chunk in families.chunks(every):
        forget(chunk, now)
        _replace_keys(chunk)
        _record(chunk, actor, now)
        _blank_admin_log(chunk)
    _unpin_in_history(every)
    # A wake that a crash left behind names no ticket, but its lookups may name the person.
    after_commit(wakes.apply_pending)
    return Erasure(
        tickets=[each.pk for each in every],
        discarded=[each.pk for each in unsent],
        under_way=[each.pk for each in unsent if each.is_leased(now)],
        pins=list(_pins(every)),
    )


def lock(ids: Sequence[int], *, wait: bool = True) -> list[Ticket]:
    """Lock tickets for `forget`. Without `wait`, leave out those that are locked already.

    Unlike the engine's usual lock, this one also shuts out a report that is storing a pass.
    """
    rows = Ticket.objects.select_for_update(skip_locked=not wait).order_by("pk")
    rows = rows.defer("inputs", "memory", "stay_memory", "progress")
    return [row for chunk in families.chunks(sorted(ids)) for row in rows.filter(pk__in=chunk)]


def _lock_finished_family(ticket_id: int) -> list[Ticket]:
    """The ticket and its descendants. A parent is locked first, so it can spawn no more."""
    family, generation = [], lock([ticket_id])
    if not generation:
        raise TicketError("not_found", f"There is no ticket {ticket_id}.")
    while generation:
        for each in generation:
            _require_finished(each, ticket_id)
        family += generation
        parents = families.chunks([each.pk for each in generation])
        generation = lock([child for chunk in parents for child in families.children_of(chunk)])
    return family


def _require_finished(ticket: Ticket, root: int) -> None:
    status = families.declared_status(ticket.type, ticket.status)
    # A resting ticket is due only while its handler has something to deal with.
    at_rest = ticket.due_at is None and (status.resting if status else ticket.finished_at)
    if not (at_rest or (status and status.final)):
        which = "It" if ticket.pk == root else f"Its descendant, ticket {ticket.pk},"
        how = ", and its handler has more to do" if status and status.resting else ""
        detail = f"Ticket {root} cannot be erased before it has finished."
        raise Refused("unfinished", f"{detail} {which} is {ticket.status}{how}.")


def forget(tickets: Sequence[Ticket], now: datetime) -> None:
    """Take the data out of finished tickets, which `lock` has locked, and out of no others."""
    ids = [each.pk for each in tickets]
    for model in DELETED:
        model._base_manager.filter(ticket__in=ids).delete()
    for model, blanks in BLANKED.items():
        if model is Ticket:
            first_time = Coalesce("erased_at", Value(now))
            Ticket.objects.filter(pk__in=ids).update(erased_at=first_time, **blanks)
        else:
            model._base_manager.filter(ticket__in=ids).update(**blanks)
    Note.objects.filter(ticket__in=ids).exclude(action=RECORD).delete()
    _drop_wakes(ids)
    _blank_unattributed_examples(tickets)
    if names := {each.lane for each in tickets if each.lane}:
        after_commit(partial(_drop_lanes, names))


def _drop_lanes(names: Collection[str]) -> None:
    """Take these names out of the queues' turns, unless another ticket is scheduled under one."""
    left = Lane.objects.filter(queue__in=registry.queues(), name__in=names)
    for queue in set(left.values_list("queue", flat=True)):
        lanes.renew(queue, names)
    Queue.objects.filter(swept_to__in=names).update(swept_to="")


def _replace_keys(tickets: Sequence[Ticket]) -> None:
    """Put a digest in place of each ticket's key, unless an earlier erasure has."""
    places = {
        each.pk: (each.parent_id, each.type, erased_key(each.key))
        for each in tickets
        if each.key and not each.key.startswith(ERASED_KEY_PREFIX)
    }
    # A process of 0.1.0 knows no digest, and so may have let a key be used again. Only one ticket
    # can have the digest, and one is enough to keep the key used.
    same = Ticket.objects.filter(
        type__in={each.type for each in tickets}, key__in=[key for *_, key in places.values()]
    ).values_list("parent", "type", "key")
    parents = {each.parent_id for each in tickets if each.parent_id}
    taken = {*same.filter(parent=None), *same.filter(parent__in=parents)}
    rows = [(None if place in taken else place[2], pk) for pk, place in places.items()]
    # This is SQL because `bulk_update` takes longer to write its statement than all the rest takes.
    with connection.cursor() as cursor:
        cursor.executemany(f'UPDATE {Ticket._meta.db_table} SET "key" = %s WHERE id = %s', rows)


def _drop_wakes(ids: Collection[int]) -> None:
    """Delete pending wakes and events, but not the ends of children, which are still to be counted.
    A locked row is being applied: that waits for the ticket's lock, and then drops the event."""
    pending = Wake.objects.filter(ticket_id__in=ids, ended=None).select_for_update(skip_locked=True)
    Wake.objects.filter(pk__in=list(pending.values_list("pk", flat=True))).delete()


def _blank_unattributed_examples(tickets: Sequence[Ticket]) -> None:
    """An incident of release 0.1.0 does not say whose message its example is. It may be that of any
    ticket of its type that was open when it began."""
    unknown = Incident.objects.filter(ticket=None).exclude(example__in=("", ERASED))
    since = unknown.filter(opened_at__gte=min(each.created_at for each in tickets))
    suspect = [
        incident.pk
        for incident in since.only("cause", "opened_at")
        if any(_may_have_opened(each, incident) for each in tickets)
    ]
    Incident.objects.filter(pk__in=suspect).update(**BLANKED[Incident])


def _may_have_opened(ticket: Ticket, incident: Incident) -> bool:
    if incident.where.partition(":")[0] != ticket.type or incident.opened_at < ticket.created_at:
        return False
    ended = ticket.status_entered_at if families.is_final(ticket.type, ticket.status) else None
    return ended is None or incident.opened_at <= ended


def _record(tickets: Sequence[Ticket], actor: str, now: datetime) -> None:
    """Note who erased each ticket, unless an earlier erasure has."""
    earlier = Note.objects.filter(ticket__in=tickets, action=RECORD)
    noted = set(earlier.values_list("ticket", flat=True))
    Note.objects.bulk_create(
        Note(ticket=each, action=RECORD, actor=actor, at=now)
        for each in tickets
        if each.pk not in noted
    )


def _blank_admin_log(tickets: Sequence[Ticket]) -> None:
    """The admin logs each edit of a subject with the subject's name, which is often a person's."""
    if not apps.is_installed("django.contrib.admin"):
        return
    ids = [each.pk for each in tickets]
    objects: dict[Any, Any] = {Ticket: ids}
    for declared in filter(None, map(registry.find, {each.type for each in tickets})):
        if declared.subjects is not None:
            model = declared.subjects.model._meta.concrete_model
            objects[model] = model._base_manager.filter(ticket__in=ids).values_list("pk", flat=True)
    entries = Q()
    for model in apps.get_models():  # The admin logs a proxy under the proxy's own name.
        if (pks := objects.get(model._meta.concrete_model)) is not None:
            entries |= Q(
                content_type__app_label=model._meta.app_label,
                content_type__model=model._meta.model_name,
                object_id__in=[str(pk) for pk in pks],
            )
    log = apps.get_model("admin", "LogEntry")._base_manager
    log.filter(entries).update(object_repr=ERASED, change_message="")


def _pins(tickets: Sequence[Ticket]) -> Iterator[str]:
    """Names each example, in any version, draft or open request, with a ticket's context."""
    wanted = {(each.type, each.pk) for each in tickets}
    with_examples = Q(workspace__contains='"examples"')
    versions = Version.objects.filter(with_examples).order_by("queue", "number")
    places: list[tuple[str, Any]] = [
        ("version {0.number} of {0.queue_id}", versions),
        ("the draft of {0.queue_id}", Draft.objects.filter(with_examples).order_by("queue")),
        (
            "request {0.request_id} for {0.queue_id}",
            RequestedChange.objects.filter(with_examples, request__closed_at=None).order_by("pk"),
        ),
    ]
    for place, rows in places:
        for row in rows.iterator(chunk_size=20):
            for example in _examples(row.workspace):
                if _pinned_ticket(example) in wanted:
                    yield f"“{example['name']}” in {place.format(row)}"


def _unpin_in_history(tickets: Sequence[Ticket]) -> None:
    """Nobody can edit a draft's earlier revisions or a closed request for review, so their pins
    cannot be left to the caller."""
    wanted = {(each.type, each.pk) for each in tickets}
    tables: list[Any] = [Revision.objects, RequestedChange.objects.exclude(request__closed_at=None)]
    for rows in tables:
        for row in rows.filter(workspace__contains='"examples"').iterator(chunk_size=20):
            examples = _examples(row.workspace)
            left = [each for each in examples if _pinned_ticket(each) not in wanted]
            if len(left) < len(examples):
                workspace = with_annex(row.workspace, "examples", left)
                rows.filter(pk=row.pk).update(workspace=workspace)


def _examples(workspace: str) -> list[Any]:
    try:
        return read_annex(workspace, "examples", object)
    except CompileError:  # A draft may be any text.
        return []


def _pinned_ticket(example: Any) -> tuple[str, float] | None:
    """The type and id of the ticket whose context an example has."""
    match example:
        case {"name": _, "inputs": {"context": {"ticket": {"type": str(of), "id": float(pk)}}}}:
            return of, pk
    return None
