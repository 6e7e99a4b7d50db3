"""Reading, locking and writing the subjects of tickets."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db.models import Model, QuerySet

from tickets.declaring.call import Call
from tickets.declaring.types import TicketType
from tickets.engine import django_internals
from tickets.engine.changes import Changes
from tickets.engine.edits import Edit
from tickets.engine.sql import CompiledQuery, among
from tickets.models import Ticket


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


class Locked:
    """The subjects of one batch, a type at a time.

    They are read together and written together, yet each action must find the table as if those
    before it had been saved one by one. So call `save` before an action's first query, and
    `note_query` before each.
    """

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._unsaved: Changes | None = None
        self._edit: Edit | None = None
        self._tables: tuple[str, ...] = ()
        self._related_tables: frozenset[str] = frozenset()

    def lock(self, ticket_type: TicketType, tickets: Iterable[int], *, wait: bool) -> None:
        self._type, self._rows = ticket_type, lock_subjects(ticket_type, tickets, wait=wait)
        self._tables, self._related_tables = tables(ticket_type.subjects)
        self.outdated = False
        """An action has written what other subjects may have been read from."""

    def is_passed_over(self, ticket: int) -> bool:
        return ticket in self._rows and self._rows[ticket] is None

    def get(self, ticket: int) -> Model | None:
        if self.outdated:
            return lock_subjects(self._type, [ticket]).get(ticket)
        return self._rows.get(ticket)

    def as_locked(self, tickets: Iterable[int]) -> list[Model]:
        """The subjects of these tickets, or none at all if they may be out of date."""
        rows = () if self.outdated else map(self._rows.get, tickets)
        return [row for row in rows if row is not None]

    def are_read_from(self, table: str) -> bool:
        """Whether a row of this table could show in a subject, as in an annotation."""
        return table in self._related_tables or table in self._tables

    def is_edited(self) -> bool:
        """Whether the action that is under way has changed its subject."""
        return self._edit is not None and self._edit.has_changes()

    def edit(
        self,
        subject: Model | None,
        status: Callable[[], str],
        function: Callable[[Any, Call], None],
        call: Call,
    ) -> dict[str, Any]:
        """Call an action's function. Returns the subject's columns that are yet to be written.
        `status` is asked afterwards for the ticket's next one."""
        if subject is None:
            function(None, call)
            return {}
        try:
            with Edit(subject) as self._edit:
                function(subject, call)
                return self._edit.finish(self._type, status())
        finally:
            self._edit = None

    def note_query(self, statement: str) -> None:
        if statement.startswith("SELECT"):
            return
        if any(each in statement for each in self._tables):
            self.outdated |= self._edit is None or self._edit.note_write(statement)
        self.outdated |= not self._related_tables.isdisjoint(re.findall(r"[\w$-]+", statement))

    def write_later(self, subject: Model, values: dict[str, Any]) -> None:
        self._unsaved = self._unsaved or Changes(self._now)
        self._unsaved.update(subject, **values)

    def save(self) -> None:
        unsaved, self._unsaved = self._unsaved, None
        if unsaved:
            unsaved.save()


@cache
def tables(subjects: QuerySet[Any] | None) -> tuple[tuple[str, ...], frozenset[str]]:
    """The subjects' own tables, and the others that their joins and subqueries read."""
    if subjects is None:
        return (), frozenset()
    model = subjects.model
    own = tuple(each._meta.db_table for each in (model, *model._meta.get_parent_list()))
    try:
        query = django_internals.Compilation(subjects.all()).sql
    except EmptyResultSet:
        return own, frozenset()
    read = re.findall(r'(?:FROM|JOIN) (?:"[^"]+"\.)?"([^"]+)"', query)
    # Every child and message adds a ticket, which outdates no subject.
    return own, frozenset(read) - {*own, Ticket._meta.db_table}
