"""The engine's transactions: timeouts, retries, and keeping one bad ticket to itself."""

import fcntl
import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.db.models import QuerySet

from tickets.declaring import conf
from tickets.engine.sql import CompiledQuery, Slot, among
from tickets.models import Ticket

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CONFLICT_ATTEMPTS = 3
SQLITE_BATCH = 25
MAX_GAP_SECONDS = 0.1

# PostgreSQL's error codes: https://www.postgresql.org/docs/current/errcodes-appendix.html
_CONFLICTS = ("40000", "40001", "40P01")
_LOCK_TIMEOUT = "55P03"
_READ_ONLY = "25006"
_SESSION_FAULTS = (_READ_ONLY, "25P03", "25P04", "40003")
"""A read-only server, a transaction that the server timed out, and a commit of unknown outcome."""

_thread = threading.local()


def write(work: Callable[[], Outcome]) -> Outcome:
    """Run `work` in a transaction, again if a conflict with another one rolled it back.

    Inside a caller's transaction it is a savepoint, and timeouts and retries are the caller's.
    """
    outermost = not connection.in_atomic_block

    def attempt() -> Outcome:
        with transaction.atomic():
            if outermost and connection.vendor == "postgresql":
                _set_timeouts()
            return work()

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


def write_each(
    items: Sequence[Item],
    work: Callable[[Sequence[Item]], list[Outcome]],
    failed: Callable[[Item, Exception], Outcome],
) -> list[Outcome]:
    """Write all the items in one transaction or, if that fails, each in its own."""
    try:
        return write(lambda: work(items))
    except Exception as error:
        if is_outage(error):
            raise  # The transaction may have committed, so it must not be repeated.
        if len(items) == 1:
            return [failed(items[0], error)]
    return [outcome for item in items for outcome in write_each([item], work, failed)]


def is_conflict(error: Exception) -> bool:
    """Whether a deadlock or a serialization failure means that the transaction must start over."""
    return _sqlstate(error) in _CONFLICTS


def is_busy(error: Exception) -> bool:
    """Whether the transaction lost to another one, by a conflict or by waiting for its lock."""
    return _sqlstate(error) == _LOCK_TIMEOUT or is_conflict(error)


def is_outage(error: Exception) -> bool:
    """Whether the database failed as a whole, and not on some row."""
    if _sqlstate(error) in _SESSION_FAULTS:
        return True
    if isinstance(error, OperationalError):
        if connection.vendor == "sqlite":
            return getattr(error.__cause__, "sqlite_errorname", "") != "SQLITE_ERROR"
        # No answer at all, a broken connection, or a server that is full or going down.
        return _sqlstate(error)[:2] in ("", "08", "53", "57", "58")
    return isinstance(error, InterfaceError)


def drop_if_read_only(error: Exception) -> None:
    """Close the connection if the error says that its server is read-only.

    After a failover the old primary still passes Django's health check, so a kept connection would
    stay with it. A new one finds the new primary.
    """
    if _sqlstate(error) == _READ_ONLY and not connection.in_atomic_block:
        connection.close()


def _locking() -> QuerySet[Ticket]:
    # Rows are locked in id order, so that two batches cannot deadlock. A plain FOR UPDATE would
    # deadlock with the foreign key checks that others make as they commit.
    return Ticket.objects.select_for_update(no_key=True).filter(among("pk")).order_by("pk")


_lock = CompiledQuery(_locking)
_lock_leased = CompiledQuery(lambda: _locking().filter(lease=Slot("lease")))


def lock_tickets(ids: Collection[int], lease: str | None = None) -> dict[int, Ticket]:
    """Lock tickets, and return them by id. With a `lease`, take only those under that lease."""
    tickets = _lock(ids=ids) if lease is None else _lock_leased(ids=ids, lease=lease)
    return {ticket.pk: ticket for ticket in tickets}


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
        or getattr(_thread, "holds_batch_lock", False)
    ):
        yield
        return
    with open(f"{database.settings_dict['NAME']}-turn", "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        gap = float(file.read() or 0) - time.monotonic()
        if 0 < gap <= MAX_GAP_SECONDS:  # A longer gap dates from before a reboot.
            time.sleep(gap)
        _thread.holds_batch_lock, started = True, time.monotonic()
        try:
            yield
        finally:
            _thread.holds_batch_lock, ended = False, time.monotonic()
            file.truncate(0)
            file.write(str(ended + min(ended - started, MAX_GAP_SECONDS)))


def _set_timeouts() -> None:
    # The idle timeout frees the locks of a frozen web process, by the time that its lease ends.
    seconds = (conf.value(conf.LOCK_TIMEOUT), max(conf.value(conf.LEASE_SECONDS), 5))
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT set_config('lock_timeout', %s, true),"
            " set_config('idle_in_transaction_session_timeout', %s, true)",
            [str(min(int(each * 1000), 2**31 - 1)) for each in seconds],
        )


def _sqlstate(error: Exception) -> str:
    return getattr(error.__cause__, "sqlstate", None) or ""
