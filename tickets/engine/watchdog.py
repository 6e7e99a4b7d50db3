"""A time limit on an app's own code: an action's function, the reading of one context, or the
creating of one ticket's children.

Python cannot stop a thread safely, so code that overruns is not stopped but cut off. A second
thread cancels its query and rolls its transaction back, which frees every lock, and all its later
queries fail. It can then run for as long as it likes, and commit nothing.
"""

import contextvars
import logging
import os
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections

from tickets.declaring import conf
from tickets.engine import django_internals

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

SQLITE_CHECK_STEPS = 100_000
"""After this many of its instructions, a statement of SQLite asks whether it has been cut off."""

SHARED = 0
"""Stands for the ticket of a step that is made for several."""


class Overran(Exception):
    """The app's code for this ticket ran past the limit, and its transaction is rolled back."""

    def __init__(self, ticket: int, seconds: float) -> None:
        whom = "a whole batch" if ticket == SHARED else f"ticket {ticket}"
        super().__init__(f"The code for {whom} ran for more than {seconds:g} s")
        self.ticket = ticket


def limit() -> float:
    """The seconds that one step may take. A lease must leave time to do its neighbours again."""
    return min(conf.value(conf.ACTION_TIMEOUT), conf.value(conf.LEASE_SECONDS) / 3)


def last_start() -> float:
    """The time, on the monotonic clock, after which a worker's request that arrives now should
    begin no further step. That keeps its answer within the lease, and the worker's patience."""
    return time.monotonic() + 1.5 * limit()


class Watch:
    """Times the steps that one thread makes on one connection."""

    def __init__(self, seconds: float | None = None) -> None:
        self._connection: Any = connections[DEFAULT_DB_ALIAS]
        self._limit = seconds or limit()
        self._step: tuple[int, float, int] | None = None
        """The ticket, the deadline and the thread of the step that is under way."""
        self._overran: int | None = None
        self._stack = ""
        """Where the step was when it overran."""
        self._sqlite: Any = None
        """The SQLite connection whose statements ask this watch whether to go on."""
        self._stepping = threading.Lock()
        self._querying = threading.RLock()
        self._finished = threading.Event()

    def step(self, ticket: int, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call the function. Raises `Overran` if it was cut off, however it ended."""
        self._step = ticket, time.monotonic() + self._limit, threading.get_ident()
        try:
            return function(*arguments)
        finally:
            with self._stepping:
                self._step = None
            if self._overran is not None:
                raise Overran(self._overran, self._limit)

    def shared_step(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Make a step for several tickets. A step that is under way is not charged its time."""
        with self.paused():
            return self.step(SHARED, function, *arguments)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock of any step that is under way, for work that is not its own."""
        with self._stepping:
            outer, self._step = self._step, None
        began = time.monotonic()
        try:
            yield
        finally:
            if outer:
                ticket, deadline, thread = outer
                self._step = ticket, deadline + time.monotonic() - began, thread

    def _work(self, work: Callable[["Watch"], Result]) -> Result:
        try:
            with self._connection.execute_wrapper(self._query):
                return work(self)
        finally:
            if self._sqlite:
                with suppress(self._connection.Database.Error):  # It may be closed.
                    self._sqlite.set_progress_handler(None, 0)
            self._finished.set()

    def _query(self, execute: Callable[..., Any], *query: Any) -> Any:
        with self._querying:
            if self._overran is not None:
                raise Overran(self._overran, self._limit)
            if self._connection.vendor == "sqlite":
                # Unlike `interrupt`, this ends a query or a fetch and spares the rollback after it.
                self._sqlite = self._connection.connection
                self._sqlite.set_progress_handler(self._is_cut_off, SQLITE_CHECK_STEPS)
            return execute(*query)

    def _is_cut_off(self) -> bool:
        return self._overran is not None

    def _supervise(self) -> int | None:
        """Wait until the work has finished, or cut off a step and return its ticket."""
        wait = self._limit
        while not self._finished.wait(wait):
            with self._stepping:
                wait = self._step[1] - time.monotonic() if self._step else self._limit
                if self._step and wait <= 0:
                    ticket, _, thread = self._step
                    self._stack = "".join(traceback.format_stack(sys._current_frames()[thread]))
                    self._overran = ticket
                    self._cut_off()
                    return self._overran
        return None

    def _cut_off(self) -> None:
        if (driver := self._connection.connection) is None:
            return
        failures = self._connection.Database.Error
        if self._connection.vendor == "sqlite":
            with self._querying, suppress(failures):
                driver.rollback()
            return
        idle = False
        while not idle:
            # PostgreSQL may be busy with something that `_query` never saw, such as a fetch.
            with suppress(failures):
                driver.cancel_safe()
            idle = self._querying.acquire(timeout=0.2)
        try:
            with suppress(failures):
                _end_transaction(driver)
            # A thread that never ends must keep no place at the server, or in a pool.
            django_internals.close_for_good(self._connection, driver)
        finally:
            self._querying.release()

    def _log(self, ticket: int) -> None:
        """Call it after the cut-off, with a connection that works: a log's handler may query."""
        overran = Overran(ticket, self._limit)
        logger.error("%s, and is cut off. It was at:\n%s", overran, self._stack)


def _end_transaction(driver: Any) -> None:
    """Roll back a psycopg connection that another thread is using.

    A thread in the middle of a COPY or a stream keeps the connection's lock, for which `rollback`
    would wait for ever. Then the socket is shut, and the server rolls back.
    """
    if _comes_free(driver.lock):
        driver.rollback()
        return
    with suppress(OSError), socket.socket(fileno=socket.dup(driver.fileno())) as line:
        line.shutdown(socket.SHUT_RDWR)
    driver.cancel_safe()
    _comes_free(driver.lock)  # A thread that was reading must leave before the connection is freed.


def _comes_free(lock: Any) -> bool:
    if free := lock.acquire(timeout=0.5):
        lock.release()
    return free


def run(
    work: Callable[[Watch], Result], *, leave_behind: bool, seconds: float | None = None
) -> Result:
    """Call `work`, which must make its steps through the watch. Raises `Overran` if one overran.

    With `leave_behind`, the work has a thread of its own, so that the caller need not wait for a
    step that was cut off. Without it, the work keeps the caller's thread and its local state.

    `seconds` replaces the usual `limit`.

    Nothing is cut off inside a caller's transaction, which is the caller's to end.
    """
    watch = Watch(seconds)
    if watch._connection.in_atomic_block:
        return work(watch)
    if leave_behind:
        return _in_own_thread(watch, work)

    def supervise() -> None:
        if (ticket := watch._supervise()) is not None:
            watch._log(ticket)
            connections.close_all()

    threading.Thread(target=supervise, name="usher-watchdog", daemon=True).start()
    try:
        return watch._work(work)
    finally:
        if watch._overran is not None:
            watch._connection.close()


def _in_own_thread(watch: Watch, work: Callable[[Watch], Result]) -> Result:
    """The thread borrows the caller's connections, and keeps them if it is left behind."""
    lent = connections.all()
    result: Future[Result] = Future()

    def borrow_and_work() -> None:
        for each in lent:
            connections[each.alias] = each
        try:
            result.set_result(watch._work(work))
        except BaseException as error:
            result.set_exception(error)
        if watch._overran is not None:
            for each in lent:
                each.close()

    for each in lent:
        each.inc_thread_sharing()
    _start(partial(contextvars.copy_context().run, borrow_and_work))
    if (ticket := watch._supervise()) is not None:
        for each in lent:
            del connections[each.alias]
        # A test's database in memory would end with its last connection.
        connections[DEFAULT_DB_ALIAS].ensure_connection()
        watch._log(ticket)
        raise Overran(ticket, watch._limit)
    for each in lent:
        each.dec_thread_sharing()
    return result.result()


_Inbox = SimpleQueue[Callable[[], None]]
_spare: list[_Inbox] = []
"""The inboxes of threads that were started beforehand, so that no request waits for a start."""
os.register_at_fork(after_in_child=_spare.clear)


def _start(job: Callable[[], None]) -> None:
    """Run a job on a thread that has run no other. A second job would find what an app's code had
    left in a `threading.local`, which the project's middleware clears only on its own thread."""
    try:
        inbox = _spare.pop()
    except IndexError:
        inbox = _new_thread()
    inbox.put(job)


def _new_thread() -> _Inbox:
    inbox = _Inbox()

    def serve() -> None:
        inbox.get()()
        with suppress(RuntimeError):  # The process is ending, or has no room for a thread.
            _spare.append(_new_thread())

    threading.Thread(target=serve, name="usher", daemon=True).start()
    return inbox
