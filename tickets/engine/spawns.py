"""Spawning children, each at most once for its parent, type and key."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from datetime import datetime
from typing import Any

from django.db import transaction

from handlers.record import Spawn
from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import creators, django_internals, gathering, subjects
from tickets.engine.actors import Actor
from tickets.engine.births import Birth, begin, checked_key, create_caused, insert, new_ticket
from tickets.engine.changes import Changes
from tickets.models import Ticket
from tickets.models.tickets import stored_keys

FEW_CHILDREN = 100
"""Up to here, reading all of a parent's keys with its batch's costs less than its own query."""

Keys = set[tuple[str, str | None]]
"""Children, each as its type and stored key."""


def spawn(parent: Ticket, spawns: Sequence[Spawn], now: datetime) -> dict[str, Any]:
    """Create the children whose keys a locked parent does not have yet. Returns the parent's
    changed columns, for the caller to write."""
    wanted: dict[tuple[str, str], Spawn] = {}
    for each in spawns:
        wanted.setdefault((registry.get(each.type).name, checked_key(each.key)), each)
    existing, actor = _existing(parent, wanted), Actor(f"ticket:{parent.pk}")
    by_type: dict[TicketType, list[Birth]] = defaultdict(list)
    for (type_name, key), each in wanted.items():
        if existing.isdisjoint((type_name, stored) for stored in stored_keys(key)):
            child_type = registry.get(type_name)
            child = new_ticket(child_type, now, key, cause=parent)
            child.parent = parent
            subject = creators.from_inputs(child_type, child, each.inputs)
            by_type[child_type].append(Birth(child, subject, actor))
    if not (born := [birth.ticket for births in by_type.values() for birth in births]):
        return {}
    for child_type, births in by_type.items():
        if _can_wait(registry.get(parent.type), child_type, births):
            gathering.gather(create_caused, births)
        else:
            insert([birth.ticket for birth in births])
            begin(child_type, births, Changes(now), by_save=True)
    existing.update((child.type, child.key) for child in born)  # Its pass may spawn them too.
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


def rehearse(parent_type: TicketType, subject: Any, child: Spawn, now: datetime) -> None:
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
        creators.from_inputs(child_type, ticket, child.inputs)
        transaction.set_rollback(True)


def _can_wait(parent_type: TicketType, child_type: TicketType, births: Sequence[Birth]) -> bool:
    """Whether children may be stored with the rest of the batch's. Not if that runs the app's
    code, which must fail or hang for one parent alone, or changes what the parents' subjects were
    read from."""
    if child_type.initial in child_type.tasks:
        return False
    if child_type.subjects is None:
        return True
    own, related = subjects.tables(parent_type.subjects)
    return child_type.subjects.model._meta.db_table not in {*own, *related} and all(
        type(subject) is child_type.subjects.model
        and subject._state.adding
        and django_internals.is_saved_plainly(type(subject))
        for _, subject, _ in births
    )


def _existing(parent: Ticket, wanted: Collection[tuple[str, str]]) -> Keys:
    """A parent's children, or at least those of them that are wanted."""
    families = gathering.once(_small_families) if parent.pk in gathering.locked_tickets() else {}
    if parent.pk in families:
        return families[parent.pk]
    types, keys = zip(*wanted, strict=True)
    found = Ticket.objects.filter(parent=parent, type__in=set(types), key__in=stored_keys(*keys))
    return set(found.values_list("type", "key"))


def _small_families(parents: Mapping[int, Ticket]) -> dict[int, Keys]:
    counts = {pk: parent.child_counts["spawned"] for pk, parent in parents.items()}
    families: dict[int, Keys] = {pk: set() for pk, count in counts.items() if count <= FEW_CHILDREN}
    children = Ticket.objects.filter(parent__in=[pk for pk in families if counts[pk]])
    for parent, type_name, key in children.values_list("parent", "type", "key"):
        families[parent or 0].add((type_name, key))
    return families
