"""Keeping one bad ticket's trouble from the others of its batch.

| The ticket                    | What happens                                     | Where         |
|-------------------------------|--------------------------------------------------|---------------|
| has an action that raises     | Its rows and hooks are undone; the batch goes on | `Guard`       |
| fails the batch's bulk write  | Each ticket is written in a transaction alone    | `write_each`  |
| fails a shared read or write  | The batch is done again, sharing nothing         | `bulk`        |
| is locked, or its subject is  | It is passed over, and tried again shortly       | `write_each`  |
| has code that hangs           | It is cut off; the batch is done without it      | `watchdog`    |
| has code that is merely slow  | Those that the time did not reach are due again  | `OutOfTime`   |
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, Error, connections, transaction

from tickets.engine import django_internals
from tickets.engine.transactions import connection_is_lost, is_outage, never_raising
from tickets.errors import Stale, TicketError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

BUSY = "busy"
ACTION_TIMEOUT = "action_timeout"
CONTEXT_TIMEOUT = "context_timeout"
SPAWN_TIMEOUT = "spawn_timeout"
TIMEOUTS = (ACTION_TIMEOUT, CONTEXT_TIMEOUT, SPAWN_TIMEOUT)
POLL_SECONDS = 0.02


class Busy(TicketError):
    """Another transaction had a lock that the ticket's write needed."""

    def __init__(
        self, detail: str = "Another transaction kept it locked, so nothing was changed."
    ) -> None:
        super().__init__(BUSY, detail)


class PassedOver(Busy):
    """The lock was that of the ticket or its subject, and the batch did not wait for it."""


class OutOfTime(Stale):
    """Slow neighbours used up the batch's time. The ticket is not to blame, and is due at once."""

    def __init__(self) -> None:
        super().__init__("stale", "Slower tickets used up its batch's time, so it joins the next.")


class MarkedForRollback(transaction.TransactionManagementError):
    """An action called `set_rollback(True)`, or swallowed an error that did. The desk shows the
    name of this class."""


class BatchLost(Exception):
    """Carries an error that has ended the batch's transaction, past the code that would take it for
    one action's failure."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


class TransactionLost(BatchLost):
    """An action failed in a way that its savepoint cannot undo."""


class NeighbourFailed(BatchLost):
    """An earlier action's changes could not be written, so the whole batch has failed."""


def write_each(
    items: Sequence[Item],
    write: Callable[[Sequence[Item]], list[Outcome]],
    failed: Callable[[Item, Exception], Outcome],
    patience: float,
) -> list[Outcome]:
    """Write all the items in one transaction or, if that fails, each in its own.

    `write` makes one transaction. The items for which it gives `PassedOver` are tried again for
    `patience` seconds, which they share, while the others are committed already.
    """
    outcomes = _together_or_alone(items, write, failed)
    give_up_at = time.monotonic() + patience
    while time.monotonic() < give_up_at and (
        places := [place for place, each in enumerate(outcomes) if isinstance(each, PassedOver)]
    ):
        time.sleep(POLL_SECONDS)
        again = _together_or_alone([items[place] for place in places], write, failed)
        for place, outcome in zip(places, again, strict=True):
            outcomes[place] = outcome
    return outcomes


def _together_or_alone(
    items: Sequence[Item],
    write: Callable[[Sequence[Item]], list[Outcome]],
    failed: Callable[[Item, Exception], Outcome],
) -> list[Outcome]:
    try:
        return write(items)
    except Exception as error:
        if is_outage(error):
            raise  # The transaction may have committed, so it must not be repeated.
        if len(items) == 1:
            return [failed(items[0], error)]
    return [outcome for item in items for outcome in _together_or_alone([item], write, failed)]


class Guard:
    """Undoes the rows and commit hooks of an action that raises.

    A savepoint for every action ran at a seventh of the speed, so one is made only when the
    action sends its first query.
    """

    def __init__(self) -> None:
        self._in_action = False
        self._neighbours_error: Exception | None = None
        self._connection: Any = connections[DEFAULT_DB_ALIAS]
        self._needs_savepoint = False
        self._savepoint: str | None = None
        self._earlier_hooks = 0
        """How many of the waiting commit hooks are not those of the action that is under way."""

    def around_batch(
        self, catch_up: Callable[[], None], note_query: Callable[[str], None]
    ) -> AbstractContextManager[None]:
        """Watch for the actions' queries. This is done once a batch, which is quicker.

        `catch_up` writes what earlier actions have left to be written, and is called before an
        action's savepoint. `note_query` is told of each statement of an action.
        """
        return self._connection.execute_wrapper(partial(self._before_query, catch_up, note_query))

    @contextmanager
    def around_action(self) -> Iterator[None]:
        """Wrap one call of an action's function. It needs a transaction, and `around_batch`."""
        connection = self._connection
        self._earlier_hooks = django_internals.count_commit_hooks(connection)
        self._in_action, self._needs_savepoint, self._savepoint = True, True, None
        try:
            yield
            if connection.get_rollback() or self._neighbours_error:
                raise MarkedForRollback("The action returned, but its transaction cannot commit.")
            if self._savepoint:
                connection.savepoint_commit(self._savepoint)
        except Exception as error:
            self._undo(error)
            django_internals.drop_commit_hooks(connection, self._earlier_hooks)
            raise
        finally:
            self._in_action = self._needs_savepoint = False
        if django_internals.count_commit_hooks(connection) > self._earlier_hooks:
            django_internals.wrap_commit_hooks(connection, self._earlier_hooks, never_raising)

    @contextmanager
    def around_shared_write(self) -> Iterator[None]:
        """Wrap an app's code that writes for actions which have succeeded."""
        earlier_hooks = django_internals.count_commit_hooks(self._connection)
        yield
        django_internals.wrap_commit_hooks(self._connection, earlier_hooks, never_raising)

    def fail_batch(self, error: Exception) -> Exception:
        """Fail the batch with this error, even if the action under way swallows it."""
        self._neighbours_error = error
        return error

    def _undo(self, error: Exception) -> None:
        connection = self._connection
        if self._neighbours_error:
            raise NeighbourFailed(self._neighbours_error)
        if connection_is_lost():
            raise TransactionLost(error) from error
        # A failed `save` marks the whole transaction, though the savepoint can undo it.
        connection.set_rollback(False)
        try:
            if self._savepoint:
                connection.savepoint_rollback(self._savepoint)
                connection.savepoint_commit(self._savepoint)
        except Error:
            raise TransactionLost(error) from error

    def _before_query(
        self,
        catch_up: Callable[[], None],
        note_query: Callable[[str], None],
        execute: Callable[..., Any],
        statement: Any,
        *rest: Any,
    ) -> Any:
        if self._needs_savepoint:
            self._in_action = self._needs_savepoint = False
            try:
                # Hooks that come of earlier actions' writes must outlive a refusal of this one.
                with django_internals.commit_hooks_set_aside(self._connection, self._earlier_hooks):
                    catch_up()
                    self._earlier_hooks = django_internals.count_commit_hooks(self._connection)
            except Exception as error:
                self._neighbours_error = error
                raise
            # Not `atomic`, whose stack the action may be in the middle of using.
            self._savepoint = self._connection.savepoint()
            self._in_action = True
        if self._in_action:
            note_query(str(statement))
        return execute(statement, *rest)
