"""Adoption: giving tickets to the rows of a live table, and resuming those that began paused."""

import pickle
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Any

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, reset_queries
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import controls, django_internals, linking
from tickets.engine.actors import Actor
from tickets.engine.births import Birth, begin, insert, requested_ticket
from tickets.engine.changes import Changes
from tickets.engine.transactions import is_busy, lock_tickets, sqlite_batch_lock, write
from tickets.errors import BadArguments, TicketError
from tickets.models import Move, Note, Ticket

ACTION = "adopt"
"""What history calls an adopted ticket's first move."""
CHUNK = 1000
NAMED_IN_AN_ERROR = 10

Progress = Callable[[int, int], object]
"""It is given how many rows have been dealt with, and how many there are."""


def show_progress(done: int, total: int) -> None:
    """Write a line to stderr for each hundredth of the work, or for each chunk if that is more."""
    if done == total or done * 100 // total > (done - CHUNK) * 100 // total:
        ending = "\r" if sys.stderr.isatty() and done < total else "\n"
        print(f"{done:,} of {total:,}", end=ending, file=sys.stderr, flush=True)


def adopt(
    ticket_type: TicketType,
    queryset: QuerySet[Any],
    *,
    by: Any,
    status: Callable[[Any], str] | str | None = None,
    entered_at: Callable[[Any], datetime] | datetime | None = None,
    paused: bool = False,
    key: Callable[[Any], str | None] | None = None,
    lane: Callable[[Any], str] | str = "",
    priority: Callable[[Any], int] | int = 0,
    progress: Progress | None = show_progress,
) -> int:
    """Give a ticket to each row of the queryset that has none. Returns how many it gave.

    `status`, `entered_at`, `key`, `lane` and `priority` are functions of a row, which is locked and
    fresh, or else one value for all. The status is by default that of the type's `status_field`, or
    its first. With `paused`, no handler sees an unfinished ticket until it is resumed.

    Each chunk commits by itself, so a run can be stopped and repeated. Only a row's link and its
    `status_field` are written, and subscribers are told nothing. A row that cannot be adopted is
    left as it is: once the others are done, a `TicketError` with the code `bad_rows` names it.
    """
    registry.require_type(ticket_type)
    if not isinstance(queryset, QuerySet) or not django_internals.gives_plain_rows(queryset):
        detail = "adopt takes a queryset of whole rows, with no values() and no union()."
        raise BadArguments("bad_arguments", detail)
    linking.check_model(ticket_type, queryset.model)
    if queryset.db != DEFAULT_DB_ALIAS:
        detail = f"Tickets are in the default database, and this queryset reads {queryset.db!r}."
        raise BadArguments("bad_arguments", detail)
    if status is None:
        column = ticket_type.status_field
        status = (lambda row: getattr(row, column)) if column else ticket_type.initial
    rows, actor = django_internals.unsliced(queryset), Actor.of(by).name
    run = _Run(ticket_type, rows, actor, paused, entered_at, (key, status, lane, priority))
    with _ids_without_tickets(queryset) as (total, chunks):
        done = 0
        for ids in chunks:
            run.take(ids)
            done += len(ids)
            _forget_queries()
            if progress:
                progress(done, total)
    if run.adopted > CHUNK:
        _renew_statistics()
    if run.bad:
        unnamed = run.bad - len(run.problems)
        lines = [f"Rows adopted: {run.adopted:,}. Left as they were: {run.bad:,}.", *run.problems]
        raise TicketError("bad_rows", "\n".join(lines + [f"And {unnamed:,} more."] * (unnamed > 0)))
    return run.adopted


def paused_by_adoption(ticket_type: TicketType, statuses: Sequence[str] = ()) -> QuerySet[Ticket]:
    """The tickets that have been paused ever since their adoption. Staff's pauses leave a note."""
    # These are values and not EXISTS, which PostgreSQL makes into a merge join that reads history
    # from its start for every chunk.
    first = Move.objects.filter(ticket=OuterRef("pk"), stay=1).values("action")
    by_staff = Note.objects.filter(ticket=OuterRef("pk"), action="pause").values("pk")[:1]
    tickets = Ticket.objects.alias(began=Subquery(first), pause=Subquery(by_staff))
    tickets = tickets.filter(type=ticket_type.name, paused=True, began=ACTION, pause__isnull=True)
    return tickets.filter(status__in=statuses) if statuses else tickets


def in_chunks(paused: QuerySet[Ticket], size: int, limit: int) -> Iterator[list[Ticket]]:
    """Up to `limit` of these paused tickets, by id, in chunks of at most `size`."""
    # The walk has no condition but its index's, or PostgreSQL may test every ticket at each step.
    walk, after = Ticket.objects.filter(paused=True).order_by("pk").values_list("pk", flat=True), 0
    while limit > 0 and (ids := list(walk.filter(pk__gt=after)[:CHUNK])):
        found = list(paused.filter(pk__in=ids).order_by("pk"))[:limit]
        yield from (found[start : start + size] for start in range(0, len(found), size))
        after, limit = ids[-1], limit - len(found)
        _forget_queries()


def resume(paused: QuerySet[Ticket], actor: Actor, per_second: float, limit: int) -> Iterator[int]:
    """Resume up to `limit` tickets of `paused_by_adoption`, no faster than `per_second`. Yields how
    many each transaction resumed. It passes over a ticket that another transaction has locked."""

    def work(ids: list[int]) -> int:
        # Asked again under the lock, since staff may have resumed and paused one meanwhile.
        still = paused.filter(pk__in=list(lock_tickets(ids, wait=False)))
        stays = dict(still.values_list("pk", "stay"))
        return list(controls.control("resume", stays, actor, "Its adoption is over.")).count(None)

    next_at = time.monotonic()
    for chunk in in_chunks(paused.only("pk"), max(1, min(int(per_second / 4), CHUNK)), limit):
        time.sleep(max(0, next_at - time.monotonic()))
        # Counted from now, so that a slow chunk is not made up for by a burst.
        next_at = time.monotonic() + len(chunk) / per_second
        with sqlite_batch_lock():
            resumed = write(partial(work, [ticket.pk for ticket in chunk]))
        yield resumed


def _forget_queries() -> None:
    """With DEBUG, Django keeps the text of its last 9,000 queries, and a chunk's are long."""
    if settings.DEBUG:
        reset_queries()


def _renew_statistics() -> None:
    """Until PostgreSQL knows of the new tickets, it may read them all for each chunk of a preview
    or a resume."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE (SKIP_LOCKED) tickets_ticket, tickets_move")


@contextmanager
def _ids_without_tickets(queryset: QuerySet[Any]) -> Iterator[tuple[int, Iterator[list[Any]]]]:
    """How many of the queryset's rows have no ticket, and their ids in chunks, in its order.

    The queryset is run once, since a slice would slide onwards as its rows were adopted. The ids
    wait in a file, so that neither memory nor an open cursor has to hold them.
    """
    pairs = queryset.prefetch_related(None).values_list("pk", "ticket").iterator()
    ids = (pk for pk, ticket in pairs if ticket is None)
    with tempfile.TemporaryFile() as file:
        total = chunks = 0
        while chunk := list(islice(ids, CHUNK)):
            pickle.dump(chunk, file)
            total, chunks = total + len(chunk), chunks + 1
        file.seek(0)
        yield total, (pickle.load(file) for _ in range(chunks))


@dataclass
class _Run:
    """One call of `adopt`: its arguments, and what it has done so far."""

    type: TicketType
    rows: QuerySet[Any]
    actor: str
    paused: bool
    entered_at: Any
    options: tuple[Any, Any, Any, Any]
    """The key, the status, the lane and the priority."""
    adopted: int = 0
    bad: int = 0
    problems: list[str] = field(default_factory=list)

    def take(self, ids: list[Any]) -> None:
        """Adopt these rows. It waits for a locked row only while it holds no other, so it neither
        deadlocks with the application nor keeps a whole chunk from it."""
        while ids := self._commit(ids, wait=False):
            try:
                self._commit(ids[:1], wait=True)
            except DatabaseError as error:
                if not is_busy(error):
                    raise
                locked = self._commit(ids, wait=False)
                self._leave(dict.fromkeys(locked, "Another transaction kept it locked."))
                return
            ids = ids[1:]

    def _commit(self, ids: list[Any], *, wait: bool) -> list[Any]:
        """Adopt rows in one transaction. Returns the ids of those that another had locked."""
        if not ids:
            return []
        with sqlite_batch_lock():
            adopted, problems, locked = write(partial(self._adopt, ids, wait))
        self.adopted += adopted
        self._leave(problems)
        return locked

    def _adopt(self, ids: list[Any], wait: bool) -> tuple[int, dict[Any, str], list[Any]]:
        table = self.rows.model._base_manager.order_by()
        locking = table.filter(pk__in=ids).select_for_update(skip_locked=not wait)
        links = dict(locking.values_list("pk", "ticket"))
        missing = [pk for pk in ids if pk not in links]
        locked = list(table.filter(pk__in=missing).values_list("pk", flat=True))
        free = [pk for pk in dict.fromkeys(ids) if pk in links and links[pk] is None]
        # Read under the lock, so a row is judged as it is now, and may have left the queryset.
        fresh = {row.pk: row for row in self.rows.filter(pk__in=free)}
        problems = dict.fromkeys(self._unseen(list(fresh)), "The type's subjects leave it out.")
        now, births = timezone.now(), []
        for pk in (pk for pk in free if pk in fresh and pk not in problems):
            try:
                births.append(Birth(self._ticket(fresh[pk], now), fresh[pk], Actor(self.actor)))
            except DatabaseError:
                raise
            except TicketError as error:
                problems[pk] = error.detail
            except Exception as error:
                problems[pk] = f"A function that adopt was given raised {error!r}."
        insert([birth.ticket for birth in births])
        begin(self.type, births, Changes(now, announces=False), action=ACTION, must_open=True)
        return len(births), problems, locked

    def _unseen(self, ids: list[Any]) -> set[Any]:
        """Those of the rows that the type's own queryset omits, so no pass could read them."""
        subjects = self.type.subjects
        if subjects is None or not django_internals.has_filters(subjects):
            return set()
        return set(ids) - set(subjects.filter(pk__in=ids).values_list("pk", flat=True))

    def _ticket(self, row: Any, now: datetime) -> Ticket:
        options = (each(row) if callable(each) else each for each in self.options)
        ticket = requested_ticket(self.type, now, *options)
        if self.entered_at is not None:
            at = _checked_date(
                self.entered_at(row) if callable(self.entered_at) else self.entered_at
            )
            ticket.status_entered_at = ticket.created_at = at
            ticket.finished_at = ticket.finished_at and at
        ticket.paused = bool(self.paused) and not ticket.finished_at
        ticket.trace = ""  # The passes of a whole table would swamp the caller's trace.
        return ticket

    def _leave(self, problems: dict[Any, str]) -> None:
        self.bad += len(problems)
        for pk, problem in islice(problems.items(), NAMED_IN_AN_ERROR - len(self.problems)):
            self.problems.append(f"{self.rows.model._meta.label} {pk}: {problem}")


def _checked_date(at: Any) -> datetime:
    if at is None:
        fault = "is missing"
    elif not isinstance(at, datetime):
        fault = f"is {at!r}, which is no datetime"
    elif timezone.is_naive(at):
        fault = f"is {at}, which has no time zone"
    elif at > timezone.now():
        fault = f"is {at}, which is in the future"
    else:
        return at.astimezone(UTC)
    raise BadArguments("bad_arguments", f"Its date {fault}.")
