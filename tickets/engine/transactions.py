"""The engine's transactions: timeouts, deadlock retries, and keeping one bad ticket to itself."""

import fcntl
import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import QuerySet

from tickets.declaring import conf
from tickets.engine.sql import CompiledQuery, Slot, among
from tickets.models import Ticket

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

DEADLOCK_ATTEMPTS = 3
SQLITE_BATCH = 25
MAX_GAP_SECONDS = 0.1

_thread = threading.local()


def write(work: Callable[[], Outcome]) -> Outcome:
    """Run `work` in a transaction, again if a deadlock rolled it back.

    Inside a caller's transaction it is a savepoint, and timeouts and retries are the caller's.
    """
    outermost = not connection.in_atomic_block
    attempts = DEADLOCK_ATTEMPTS if outermost else 1
    while True:
        attempts -= 1
        try:
            with transaction.atomic():
                if outermost and connection.vendor == "postgresql":
                    _set_timeouts()
                return work()
        except OperationalError as error:
            if not attempts or not is_deadlock(error):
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


def is_deadlock(error: Exception) -> bool:
    return _sqlstate(error) == "40P01"


def is_busy(error: Exception) -> bool:
    """Whether the transaction failed by waiting too long for another one's lock."""
    return _sqlstate(error) == "55P03" or is_deadlock(error)


def is_outage(error: Exception) -> bool:
    """Whether the database failed as a whole, and not on some row."""
    if isinstance(error, OperationalError):
        if connection.vendor == "sqlite":
            return getattr(error.__cause__, "sqlite_errorname", "") != "SQLITE_ERROR"
        # No answer at all, a broken connection, or a server that is full or going down.
        return _sqlstate(error)[:2] in ("", "08", "53", "57", "58")
    return isinstance(error, InterfaceError)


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
