"""Rehearsals: the engine's real writes on one ticket, in a transaction that is always rolled back.

A rehearsal gives way to real work. It leaves alone a ticket that is leased, waits for no row, and
is cut off at its time limit. Hints, deliveries and incidents all follow a commit, so there are
none. It stores no pass, since passes share rows for which a worker's report would have to wait.
"""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import msgspec
from django.db import DatabaseError, connection, transaction
from django.db.models import F
from django.utils import timezone

from handlers import tracing, wire
from handlers.record import Inputs, Record
from tickets.declaring import conf, registry
from tickets.engine import (
    calendars,
    contexts,
    due,
    first_names,
    isolation,
    leases,
    reports,
    settings,
    subjects,
    wakes,
    watchdog,
)
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.engine.batch import Batch, Job
from tickets.engine.performing import Outcome, Spoiled, failed
from tickets.engine.transactions import is_busy, is_cancelled, lock_tickets, write
from tickets.errors import TicketError
from tickets.models import Ticket

Result = TypeVar("Result")

SQLITE_WAIT_SECONDS = 0.5
"""SQLite has one lock for all rows, which any batch holds for a moment. Waiting blocks nobody."""
LOG_PREFIX = "In a forecast, of which nothing is kept: "

_rehearsing = ContextVar("rehearsing", default=False)


class Leased(Exception):
    """A worker is making a pass on the ticket."""


class TooSlow(Exception):
    """The rehearsal ran past its time limit."""


def run(ticket_id: int, work: Callable[["Rehearsal"], Result]) -> Result:
    """Call `work`, and undo all that it wrote. Raises `Leased`, `TooSlow` or `isolation.Busy`."""
    seconds = conf.value(conf.FORECAST_SECONDS)

    def rehearse() -> Result:
        with _rolled_back(seconds):
            return work(Rehearsal(ticket_id, time.monotonic() + seconds))

    def watched(watch: watchdog.Watch) -> Result:
        return watch.step(ticket_id, rehearse)

    _mark_log_lines()
    token = _rehearsing.set(True)
    try:
        with tracing.span("forecast") if tracing.ON else nullcontext():
            return watchdog.run(watched, leave_behind=True, seconds=seconds)
    except watchdog.Overran:
        raise TooSlow from None
    except DatabaseError as error:
        if is_busy(error) or "BUSY" in getattr(error.__cause__, "sqlite_errorname", ""):
            raise isolation.Busy from None
        if is_cancelled(error):
            raise TooSlow from None
        raise
    finally:
        _rehearsing.reset(token)


class Rehearsal:
    """The steps that a person, a worker and the commit hooks would make on one ticket."""

    def __init__(self, ticket_id: int, deadline: float) -> None:
        self.deadline = deadline
        """When its time is up, on the monotonic clock."""
        self._id = ticket_id
        self._applied_wakes: set[int] = set()
        # Before the lock, which would make that worker's action wait.
        _refuse_leased(Ticket.objects.get(pk=ticket_id))
        if not (ticket := lock_tickets([ticket_id], wait=False).get(ticket_id)):
            raise isolation.Busy
        _refuse_leased(ticket)
        self._type = registry.get(ticket.type)
        # Whoever has the subject locked is changing what the handler would read.
        if None in subjects.lock_subjects(self._type, [ticket_id], wait=False).values():
            raise isolation.Busy
        self._settings = settings.values(self._type)

    def ticket(self) -> Ticket:
        """The ticket as it would be if the steps so far had been committed."""
        if time.monotonic() > self.deadline:
            raise TooSlow
        wakes.apply_to(self._id, self._type.name, self._applied_wakes)
        return Ticket.objects.get(pk=self._id)

    def perform(self, request: Request, actor: Actor) -> Outcome:
        """Unlike `actions.perform`, it tries once, and does not come back for a locked row."""
        job = Job(actor, waits_for_locks=False, last_start=math.inf)
        try:
            [outcome] = write(lambda: Batch([request], job, watchdog.Watch()).run())
        except Spoiled as error:
            raise error.cause from None
        except watchdog.Overran:
            raise
        except Exception as error:
            return failed(request, error)
        return outcome

    def claim(self, ticket: Ticket, version: int) -> tuple[str, Inputs]:
        """Lease the ticket. Returns the lease, and the inputs that a worker would be given. Raises
        `TicketError` if its context cannot be read."""
        now, lease = timezone.now(), f"{leases.new_stem()}{version}"
        until = due.under_lease(now, due.Timing.from_settings()).at
        Ticket.objects.filter(pk=self._id).update(
            lease=lease, due_at=until, leased_wake_count=F("wake_count")
        )
        [context] = contexts.read(self._type, [ticket])
        if isinstance(context, TicketError):
            raise context
        leased = wire.Leased(ticket.pk, ticket.stay, 0, msgspec.json.decode(context))
        claim = first_names.claim(wire.Claim(ticket.queue, now, [leased], settings=self._settings))
        inputs = Inputs(leased.context, claim.settings, now, leased.seed)
        return lease, calendars.Editions(self._type).given_to(inputs)

    def report(self, ticket: Ticket, lease: str, record: Record) -> None:
        """End the pass that `claim` began. Raises `TicketError` if its effects cannot commit."""
        report = wire.Report(ticket.pk, ticket.stay, 0, {}, record, tracing.current())
        timing = due.Timing.from_settings().for_type(self._settings)
        if held := Ticket.objects.filter(pk=self._id, stay=ticket.stay, lease=lease).first():
            write(lambda: reports.release_unrecorded(held, report, timing))


def _refuse_leased(ticket: Ticket) -> None:
    if ticket.is_leased(timezone.now()):
        raise Leased


@contextmanager
def _rolled_back(seconds: float) -> Iterator[None]:
    with _sqlite_impatience(), transaction.atomic():
        if connection.vendor == "postgresql":
            # The limits on time hold where the watchdog does not: inside a caller's transaction,
            # and when this whole process freezes.
            limit = str(min(math.ceil(seconds * 2000), 2**31 - 1))
            with connection.cursor() as cursor:
                cursor.execute(
                    "SELECT set_config('lock_timeout', '1', true),"
                    " set_config('statement_timeout', %s, true),"
                    " set_config('idle_in_transaction_session_timeout', %s, true)",
                    [limit, limit],
                )
        yield
        transaction.set_rollback(True)


@contextmanager
def _sqlite_impatience() -> Iterator[None]:
    if connection.vendor != "sqlite":
        yield
        return
    connection.ensure_connection()
    database: Any = connection
    driver = database.connection  # Its queries still work after a cut-off.
    [usual] = driver.execute("PRAGMA busy_timeout").fetchone()
    driver.execute(f"PRAGMA busy_timeout = {int(SQLITE_WAIT_SECONDS * 1000)}")
    try:
        yield
    finally:
        with suppress(database.Database.Error):  # It may be closed.
            driver.execute(f"PRAGMA busy_timeout = {usual}")


@cache
def _mark_log_lines() -> None:
    """Have every line that is logged during a rehearsal say so, the app's own too. Otherwise the
    log would tell of moves and failures that never happened."""
    make = logging.getLogRecordFactory()

    def marked(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make(*args, **kwargs)
        if _rehearsing.get() and isinstance(record.msg, str):
            record.msg = LOG_PREFIX + record.msg
        return record

    logging.setLogRecordFactory(marked)
