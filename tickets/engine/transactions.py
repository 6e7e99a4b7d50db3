"""The engine's transactions: timeouts, retries, locks, and what a database's errors mean."""

import fcntl
import logging
import random
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from django.db import (
    DEFAULT_DB_ALIAS,
    DatabaseError,
    InterfaceError,
    OperationalError,
    connection,
    connections,
    transaction,
)

from tickets.declaring import conf
from tickets.engine import prepared
from tickets.engine.sql import CompiledQuery, Slot, among
from tickets.errors import BadArguments, TicketError
from tickets.models import Ticket

logger = logging.getLogger(__name__)

Outcome = TypeVar("Outcome")

CONFLICT_ATTEMPTS = 3
CONFLICT_PAUSE_SECONDS = (0.02, 0.1)
"""Without a pause, the loser of a deadlock can take its lock back before the winner wakes."""
SQLITE_BATCH = 25
MAX_GAP_SECONDS = 0.1

# PostgreSQL's error codes: https://www.postgresql.org/docs/current/errcodes-appendix.html
_CONFLICTS = ("40000", "40001", "40P01")
_LOCK_TIMEOUT = "55P03"
_CANCELLED = "57014"
_READ_ONLY = "25006"
_SESSION_FAULTS = (_READ_ONLY, "25P03", "25P04", "40003")
"""A read-only server, a transaction that the server timed out, and a commit of unknown outcome."""

_holds_batch_lock = ContextVar("holds_batch_lock", default=False)


def write(work: Callable[[], Outcome]) -> Outcome:
    """Run `work` in a transaction, again if a conflict with another one rolled it back.

    Inside a caller's transaction it is a savepoint, and timeouts and retries are the caller's.
    """
    outermost = not connection.in_atomic_block

    def attempt() -> Outcome:
        with transaction.atomic(), prepared.repeatable() if outermost else nullcontext():
            if outermost and connection.vendor == "postgresql":
                _set_timeouts()
            outcome = work()
            if connection.get_rollback():
                # Django would roll back in silence, and the caller would take it for a commit.
                raise transaction.TransactionManagementError("The write was marked for rollback.")
            return outcome

    return retry_conflicts(attempt)


def retry_conflicts(work: Callable[[], Outcome]) -> Outcome:
    """Run `work`, again after a conflict. Inside a caller's transaction it runs only once."""
    attempts = 1 if connection.in_atomic_block else CONFLICT_ATTEMPTS
    while True:
        attempts -= 1
        try:
            return work()
        except DatabaseError as error:
            drop_if_read_only(error)
            if not attempts or not is_conflict(error):
                raise
        time.sleep(random.uniform(*CONFLICT_PAUSE_SECONDS))


def is_conflict(error: Exception) -> bool:
    """Whether the transaction must start over: after a deadlock, a serialization failure, or the
    use of a prepared statement that is outdated."""
    return _sqlstate(error) in _CONFLICTS or prepared.is_outdated(error.__cause__)


def is_busy(error: Exception) -> bool:
    """Whether the transaction lost to another one, by a conflict or by waiting for its lock."""
    return _sqlstate(error) == _LOCK_TIMEOUT or is_conflict(error)


def is_cancelled(error: Exception) -> bool:
    """Whether one statement ran into a `statement_timeout`, or was cancelled."""
    return _sqlstate(error) == _CANCELLED


def is_outage(error: Exception) -> bool:
    """Whether an error of the engine's own queries says that the database failed as a whole, and
    not on some row. For an error out of an app's code, ask `is_not_the_apps_fault`."""
    if _sqlstate(error) in _SESSION_FAULTS:
        return True
    if isinstance(error, OperationalError) and not is_cancelled(error):
        if connection.vendor == "sqlite":
            return getattr(error.__cause__, "sqlite_errorname", "") != "SQLITE_ERROR"
        # No answer at all, a broken connection, or a server that is full or going down.
        return _sqlstate(error)[:2] in ("", "08", "53", "57", "58")
    return isinstance(error, InterfaceError)


def is_not_the_apps_fault(error: Exception) -> bool:
    """Whether an error that an app's code has just raised is about the engine's whole transaction
    or connection. Its class proves nothing: that code may use other databases, or raise it."""
    return is_conflict(error) or _sqlstate(error) in _SESSION_FAULTS or connection_is_lost()


def connection_is_lost() -> bool:
    database: Any = connection
    return bool(database.closed_in_transaction or getattr(database.connection, "closed", False))


def drop_if_read_only(error: Exception) -> None:
    """Close the connection if the error says that its server is read-only.

    After a failover the old primary still passes Django's health check, so a kept connection would
    stay with it. A new one finds the new primary.
    """
    if _sqlstate(error) == _READ_ONLY and not connection.in_atomic_block:
        connection.close()


def id_of(ticket: Ticket | int) -> int:
    """The id of a ticket that an application has named."""
    if isinstance(ticket, Ticket):
        return ticket.pk
    if isinstance(ticket, int):
        return ticket
    # Raw SQL and data frames give ids as a Decimal, a float or an integer of their own.
    with suppress(TypeError, ValueError, ArithmeticError):
        if ticket == (whole := int(ticket)):
            return whole
    given = "None, as for a row that has no ticket" if ticket is None else type(ticket).__name__
    raise BadArguments("bad_arguments", f"Give a Ticket or its id, and not {given}.")


def as_stored(ticket: Ticket | int) -> Ticket:
    """The ticket, read afresh, since an application's object may date from before a move."""
    if (found := Ticket.objects.filter(pk=(pk := id_of(ticket))).first()) is None:
        raise TicketError("not_found", f"There is no ticket {pk}.")
    return found


@cache
def _locking(wait: bool, leased: bool) -> CompiledQuery:
    # Rows are locked in id order, so that two batches cannot deadlock. A plain FOR UPDATE would
    # deadlock with the foreign key checks that others make as they commit.
    tickets = Ticket.objects.select_for_update(no_key=True, skip_locked=not wait).order_by("pk")
    under_lease = {"lease": Slot("lease")} if leased else {}
    return CompiledQuery(lambda: tickets.filter(among("pk"), **under_lease))


def lock_tickets(
    ids: Collection[int], lease: str | None = None, *, wait: bool = True
) -> dict[int, Ticket]:
    """Lock tickets, and return them by id. With a `lease`, take only those under that lease.
    Without `wait`, leave out those that another transaction has locked."""
    tickets = _locking(wait, lease is not None)(ids=ids, lease=lease)
    return {ticket.id: ticket for ticket in tickets}


def locked_by_others(ids: Collection[int]) -> set[int]:
    """Which of these tickets another transaction has locked just now."""
    if not ids or not connection.features.has_select_for_update:
        return set()
    taken = set(ids) - write(lambda: lock_tickets(ids, wait=False)).keys()
    return set(Ticket.objects.filter(pk__in=taken).values_list("pk", flat=True))


def after_commit(hook: Callable[[], object]) -> None:
    transaction.on_commit(never_raising(hook))


def never_raising(hook: Callable[[], object]) -> Callable[[], None]:
    """Wrap a commit hook so that its errors are only logged. One that escaped would look like a
    failed write, and the write would be tried again."""

    def run() -> None:
        try:
            hook()
        except Exception:
            logger.exception("A commit hook failed. The commit stands.")

    return run


def batch_limit(wanted: int) -> int:
    """How many tickets one transaction may take, of the number that its caller wants."""
    limit = max(1, min(wanted, int(conf.value(conf.BATCH_SIZE))))
    return min(limit, SQLITE_BATCH) if connection.vendor == "sqlite" else limit


@contextmanager
def sqlite_batch_lock() -> Iterator[None]:
    """On SQLite, let one batch write at a time, after a pause as long as the previous batch took.

    SQLite's writers poll for its one lock, so batches that ran back to back would starve the
    web's writes. The lock file carries the end of the gap from process to process.
    """
    database: Any = connection
    if (
        database.vendor != "sqlite"
        or database.in_atomic_block
        or database.is_in_memory_db()
        or _holds_batch_lock.get()
    ):
        yield
        return
    with open(f"{database.settings_dict['NAME']}-turn", "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        gap = float(file.read() or 0) - time.monotonic()
        if 0 < gap <= MAX_GAP_SECONDS:  # A longer gap dates from before a reboot.
            time.sleep(gap)
        held, started = _holds_batch_lock.set(True), time.monotonic()
        try:
            yield
        finally:
            _holds_batch_lock.reset(held)
            ended = time.monotonic()
            file.truncate(0)
            file.write(str(ended + min(ended - started, MAX_GAP_SECONDS)))


def limit_lock_waits() -> None:
    """Give the caller's own transaction the lock timeout that `write` sets."""
    if connection.vendor == "postgresql":
        _set_timeouts()


def _set_timeouts() -> None:
    # The idle timeout frees the locks of a frozen web process, by the time that its lease ends.
    seconds = (conf.value(conf.LOCK_TIMEOUT), max(conf.value(conf.LEASE_SECONDS), 5))
    with prepared.cursor(connections[DEFAULT_DB_ALIAS]) as cursor:
        cursor.execute(
            "SELECT set_config('lock_timeout', %s, true),"
            " set_config('idle_in_transaction_session_timeout', %s, true)",
            [str(min(int(each * 1000), 2**31 - 1)) for each in seconds],
        )


def _sqlstate(error: Exception) -> str:
    return getattr(error.__cause__, "sqlstate", None) or ""
