"""Reading and locking the subjects of tickets, and undoing what a failed action did to one."""

import copy
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import Model, QuerySet

from tickets.declaring.types import TicketType
from tickets.engine import django_internals
from tickets.engine.sql import CompiledQuery, among
from tickets.engine.transactions import never_raising


def lock_subjects(ticket_type: TicketType, tickets: Iterable[int]) -> dict[int, Model]:
    """Lock the subjects of these tickets, and return them by ticket id.

    The tickets must be locked already: tickets before subjects is the engine's order of locks.
    """
    if ticket_type.subjects is None:
        return {}
    ids = set(tickets)
    lock, read = _locking(ticket_type.subjects)
    rows = lock(ids=ids)
    # If PostgreSQL waited for an edit that changed a foreign key, it joins the new key to the old
    # related row, and so loses that row or the subject. A second read, under the lock, is right.
    if not _locks_as_it_reads(ticket_type.subjects) or len(rows) < len(ids) or _lost_a_join(rows):
        rows = read(ids=ids)
    return {row.ticket_id: row for row in rows}


def read_subjects(ticket_type: TicketType, tickets: Iterable[int]) -> dict[int, Model]:
    """The subjects of these tickets, by ticket id. It takes no lock."""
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


class Guard:
    """Undoes the rows and commit hooks of an action that raises.

    A savepoint for every action ran at a seventh of the speed, so one is made only when the
    action sends its first query.
    """

    def __init__(self) -> None:
        self._connection: Any = connections[DEFAULT_DB_ALIAS]
        self._needs_savepoint = False
        self._savepoint: str | None = None

    def around_batch(self) -> AbstractContextManager[None]:
        """Watch for the actions' queries. This is done once a batch, which is quicker."""
        return self._connection.execute_wrapper(self._before_query)

    @contextmanager
    def around_action(self) -> Iterator[None]:
        """Wrap one call of an action's function. It needs a transaction, and `around_batch`."""
        connection = self._connection
        earlier_hooks = django_internals.count_commit_hooks(connection)
        self._needs_savepoint, self._savepoint = True, None
        try:
            yield
            if self._savepoint:
                connection.savepoint_commit(self._savepoint)
        except Exception:
            # A failed `save` marks the whole transaction, though the savepoint can undo it.
            transaction.set_rollback(False)
            if self._savepoint:
                connection.savepoint_rollback(self._savepoint)
                connection.savepoint_commit(self._savepoint)
            django_internals.drop_commit_hooks(connection, earlier_hooks)
            raise
        finally:
            self._needs_savepoint = False
        if django_internals.count_commit_hooks(connection) > earlier_hooks:
            django_internals.wrap_commit_hooks(connection, earlier_hooks, never_raising)

    def _before_query(self, execute: Callable[..., Any], *query: Any) -> Any:
        if self._needs_savepoint:
            self._needs_savepoint = False
            # Not `atomic`, whose stack the action may be in the middle of using.
            self._savepoint = self._connection.savepoint()
        return execute(*query)
