"""Prepared statements for the engine's own SQL, on PostgreSQL.

For a lone ticket, PostgreSQL spends longer parsing and planning a statement than running it. So a
connection keeps the statements of `sql`. A project's own queries are left as Django sends them.

| What could go wrong                           | What is done                                     |
|-----------------------------------------------|--------------------------------------------------|
| A pooler gives the session to another client  | Behind one, nothing is prepared                  |
| A migration changes the type of a column      | The statement is prepared anew, and tried again  |
| The session loses its statements              | The same                                         |
| That fails a transaction of the project's own | In one of those, nothing is prepared             |
| A project's wrapper makes each text different | Only a text that comes again is prepared         |
| A plan was made when a table was small        | A slow statement has the connection plan afresh  |
| So was that of a foreign key's check          | Inserting many tickets does the same             |
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from psycopg.pq import TransactionStatus

from tickets.engine.django_internals import wrap_cursor

SLOW_SECONDS = 0.01
"""A statement that takes this long loses little by being planned again."""
REPLAN_GAP_SECONDS = 1.0
REPLAN_TICKETS = 1000
"""Checking so many keys by reading a table of that size takes under a tenth of a second."""


@dataclass
class _Session:
    prepares: bool
    replanned_at: float = -REPLAN_GAP_SECONDS
    new_tickets: int = 0
    """How many it has inserted since it last planned afresh."""

    def replan(self, driver: Any) -> None:
        self.replanned_at, self.new_tickets = time.monotonic(), 0
        psycopg.Cursor(driver).execute("DISCARD PLANS", prepare=False)


_sessions: WeakKeyDictionary[Any, _Session] = WeakKeyDictionary()
_repeatable = ContextVar("repeatable", default=False)
_edition = 0
"""It is part of each statement's text, so raising it has every connection prepare them anew."""


def cursor(connection: Any) -> Any:
    """A cursor that sends parameters beside the statement. Django's own quotes them into it, which
    is slow for long ones, and makes each statement a new one."""

    def make(driver: Any) -> _Cursor:
        if driver not in _sessions:
            _sessions[driver] = _Session(_may_prepare(driver, connection.settings_dict["OPTIONS"]))
        return _Cursor(driver)

    return wrap_cursor(connection, make)


def note_new_tickets(connection: Any, count: int) -> None:
    """Call it after inserting them. PostgreSQL keeps the plan of a foreign key's check by itself,
    and one from when the table was small would read all of it for each row, at the commit."""
    if connection.vendor == "postgresql" and (session := _sessions.get(connection.connection)):
        session.new_tickets += count
        if session.new_tickets >= REPLAN_TICKETS:
            with connection.wrap_database_errors:
                session.replan(connection.connection)


@contextmanager
def repeatable() -> Iterator[None]:
    """Wrap a transaction that is begun again after an error that `is_outdated`."""
    token = _repeatable.set(True)
    try:
        yield
    finally:
        _repeatable.reset(token)


def is_outdated(error: BaseException | None) -> bool:
    """Whether the driver's error says that a prepared statement is gone, or that its columns have
    changed type."""
    return isinstance(error, psycopg.errors.InvalidSqlStatementName) or (
        isinstance(error, psycopg.errors.FeatureNotSupported)
        and error.diag.source_function == "RevalidateCachedQuery"
    )


def _may_prepare(driver: Any, options: dict[str, Any]) -> bool:
    if options.get("prepare_threshold", 0) is None:
        return False
    # A pooler that shares sessions must route cancellations, so it makes up the id that it gives.
    [(process,)] = psycopg.Cursor(driver).execute("SELECT pg_backend_pid()", prepare=False)
    return bool(process == driver.info.backend_pid)


class _Cursor(psycopg.Cursor[Any]):
    def execute(self, query: Any, params: Any = None, **_: Any) -> Any:
        global _edition
        driver = self.connection
        session = _sessions[driver]
        alone = driver.autocommit and driver.pgconn.transaction_status == TransactionStatus.IDLE
        if not session.prepares or not (alone or _repeatable.get()):
            return super().execute(query, params, prepare=False)
        began = time.monotonic()
        # While there is a threshold, psycopg keeps the text of every query, with its values.
        projects_threshold, driver.prepare_threshold = driver.prepare_threshold, 1
        try:
            super().execute(f"{query} /* {_edition} */" if _edition else query, params)
        except psycopg.Error as error:
            if not is_outdated(error):
                raise
            _edition += 1
            if not alone:
                raise
            return super().execute(query, params, prepare=False)
        finally:
            driver.prepare_threshold = projects_threshold
        now = time.monotonic()
        if now - began > SLOW_SECONDS and now - session.replanned_at > REPLAN_GAP_SECONDS:
            session.replan(driver)
        return self

    def _convert_query(self, *given: Any) -> Any:
        # Django's log of queries reads this, which psycopg leaves unset for a prepared statement.
        self._query = super()._convert_query(*given)
        return self._query
