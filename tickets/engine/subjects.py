"""Reading and locking the subjects of tickets, and finding what an action changed in one."""

import copy
from collections.abc import Iterable
from functools import cache
from typing import Any

from django.db.models import Model, QuerySet

from tickets.declaring.types import TicketType
from tickets.engine import django_internals
from tickets.engine.sql import CompiledQuery, among


def lock_subjects(
    ticket_type: TicketType, tickets: Iterable[int], *, wait: bool = True
) -> dict[int, Model | None]:
    """Lock the subjects of these tickets, and return them by ticket id.

    The tickets must be locked already: tickets before subjects is the engine's order of locks.
    Without `wait`, a subject that another transaction has locked is given as None.
    """
    if ticket_type.subjects is None:
        return {}
    ids = set(tickets)
    lock, read = _locking(ticket_type.subjects, wait)
    rows = lock(ids=ids)
    passed_over = set() if wait else ids - {row.ticket_id for row in rows}
    # If PostgreSQL waited for an edit that changed a foreign key, it joins the new key to the old
    # related row, and so loses that row or the subject. A second read, under the lock, is right.
    if not _locks_as_it_reads(ticket_type.subjects) or len(rows) < len(ids) or _lost_a_join(rows):
        rows = read(ids=ids)
    return {row.ticket_id: None if row.ticket_id in passed_over else row for row in rows}


def read_subjects(ticket_type: TicketType, tickets: Iterable[int]) -> dict[int, Model]:
    """The subjects of these tickets, by ticket id. It takes no lock."""
    if ticket_type.subjects is None:
        return {}
    return {row.ticket_id: row for row in _reading(ticket_type.subjects)(ids=tickets)}


@cache
def _reading(subjects: QuerySet[Any]) -> CompiledQuery:
    return CompiledQuery(lambda: subjects.filter(among("ticket")).order_by())


@cache
def _locking(subjects: QuerySet[Any], wait: bool) -> tuple[CompiledQuery, CompiledQuery]:
    """A query that locks subjects, and one that reads them once they are locked."""
    # Prefetched rows are shared between subjects, so one that a refused action had changed in
    # memory would reach the next ticket.
    rows = subjects.prefetch_related(None).filter(among("ticket")).order_by("pk")
    if _locks_as_it_reads(subjects):
        locking = rows.select_for_update(no_key=True, skip_locked=not wait, of=("self",))
    else:
        bare = subjects.model._base_manager.filter(among("ticket")).order_by("pk")
        locking = bare.select_for_update(no_key=True, skip_locked=not wait)
    return CompiledQuery(lambda: locking), CompiledQuery(lambda: rows)


def _locks_as_it_reads(subjects: QuerySet[Any]) -> bool:
    """Whether one query can both lock these subjects and read them.

    It cannot for three kinds. PostgreSQL refuses to lock grouped or distinct rows. An annotation
    would date from before the wait for the lock. And `of` leaves out a model's parent tables.
    """
    return not (django_internals.is_annotated_or_distinct(subjects) or subjects.model._meta.parents)


def _lost_a_join(rows: Iterable[Any]) -> bool:
    """Whether a row has a foreign key for which `select_related` brought no object."""
    return any(
        related is None and getattr(row, f"{name}_id", None) is not None
        for row in rows
        for name, related in django_internals.loaded_relations(row).items()
    )


def snapshot(subject: Model) -> dict[str, Any]:
    """A copy of a subject's attributes, to compare with or to put back after an action."""
    return {
        name: copy.deepcopy(value) if isinstance(value, dict | list) else value
        for name, value in subject.__dict__.items()
    }


def changed_fields(subject: Model, before: dict[str, Any]) -> dict[str, Any]:
    """The subject's fields that differ from the snapshot `before`, with their new values."""
    values = subject.__dict__
    names = (field.attname for field in subject._meta.concrete_fields)
    return {
        name: values[name]
        for name in names
        if name in values and (name not in before or values[name] != before[name])
    }
