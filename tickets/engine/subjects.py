"""Running an action function on a subject, so that a refusal or an error leaves nothing."""

import copy
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model, QuerySet

from tickets.declaring.types import TicketType
from tickets.engine.sql import CompiledQuery, among
from tickets.engine.transactions import never_raising


def lock_subjects(ticket_type: TicketType, tickets: Iterable[int]) -> dict[int, Model]:
    """By ticket id. The tickets must be locked already."""
    if ticket_type.subjects is None:
        return {}
    ids = set(tickets)
    lock, read = _locking(ticket_type.subjects)
    rows = lock(ids=ids)
    # If PostgreSQL waited for an edit that changed a foreign key, it joins the new key to the old
    # related row, and so loses that row or the subject.
    if not _locks_as_it_reads(ticket_type.subjects) or len(rows) < len(ids) or _lost_a_join(rows):
        rows = read(ids=ids)
    return {row.ticket_id: row for row in rows}


def read_subjects(ticket_type: TicketType, tickets: Iterable[int]) -> dict[int, Model]:
    if ticket_type.subjects is None:
        return {}
    return {row.ticket_id: row for row in _reading(ticket_type.subjects)(ids=tickets)}


@cache
def _reading(subjects: QuerySet[Any]) -> CompiledQuery:
    return CompiledQuery(lambda: subjects.filter(among("ticket")).order_by())


@cache
def _locking(subjects: QuerySet[Any]) -> tuple[CompiledQuery, CompiledQuery]:
    """A query that locks subjects, and one that reads them once they are locked."""
    # Prefetched rows are shared between subjects, so one that a refused action had changed in
    # memory would reach the next ticket.
    rows = subjects.prefetch_related(None).filter(among("ticket")).order_by("pk")
    if _locks_as_it_reads(subjects):
        locking = rows.select_for_update(no_key=True, of=("self",))
    else:
        bare = subjects.model._base_manager.filter(among("ticket")).order_by("pk")
        locking = bare.select_for_update(no_key=True)
    return CompiledQuery(lambda: locking), CompiledQuery(lambda: rows)


def _locks_as_it_reads(subjects: QuerySet[Any]) -> bool:
    """PostgreSQL cannot lock grouped or distinct rows, an annotation would date from before the
    wait for the lock, and `of` leaves out the tables of a model's parents."""
    query = subjects.query
    return not (query.annotations or query.distinct or subjects.model._meta.parents)


def _lost_a_join(rows: Iterable[Any]) -> bool:
    return any(
        related is None and getattr(row, f"{name}_id", None) is not None
        for row in rows
        for name, related in row._state.fields_cache.items()
    )


def snapshot(subject: Model) -> dict[str, Any]:
    return {
        name: copy.deepcopy(value) if isinstance(value, dict | list) else value
        for name, value in subject.__dict__.items()
    }


def changed_fields(subject: Model, before: dict[str, Any]) -> dict[str, Any]:
    values = subject.__dict__
    names = (field.attname for field in subject._meta.concrete_fields)
    return {
        name: values[name]
        for name in names
        if name in values and (name not in before or values[name] != before[name])
    }


class Guard:
    """Undoes the rows and commit hooks of an action that raises.

    A savepoint for every action ran at a seventh of the speed, so one is made only when the
    action sends its first query.
    """

    def __init__(self) -> None:
        self._connection: Any = connections[DEFAULT_DB_ALIAS]
        self._armed = False
        self._savepoint: str | None = None

    @contextmanager
    def around_action(self) -> Iterator[None]:
        connection = self._connection
        earlier = len(connection.run_on_commit)
        self._armed, self._savepoint = True, None
        connection.execute_wrappers.append(self._before_query)
        try:
            yield
            if self._savepoint:
                connection.savepoint_commit(self._savepoint)
        except Exception:
            connection.needs_rollback = False
            if self._savepoint:
                connection.savepoint_rollback(self._savepoint)
                connection.savepoint_commit(self._savepoint)
            del connection.run_on_commit[earlier:]
            raise
        finally:
            connection.execute_wrappers.remove(self._before_query)
        connection.run_on_commit[earlier:] = [
            (savepoints, never_raising(hook), robust)
            for savepoints, hook, robust in connection.run_on_commit[earlier:]
        ]

    def _before_query(self, execute: Callable[..., Any], *query: Any) -> Any:
        if self._armed:
            self._armed = False
            # Not `atomic`, whose stack the action may be in the middle of using.
            self._savepoint = self._connection.savepoint()
        return execute(*query)
