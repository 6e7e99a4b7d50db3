"""Writes that wait for the end of their batch, so that all of a kind share a few statements.

`call.write` adds to an action's list of them, and `gather` is the same for the engine's own code,
which has no `call` and may run for a report, or in no batch at all.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from django.db import connection, transaction

from tickets.declaring.call import Writer
from tickets.models import Ticket

Item = TypeVar("Item")
Found = TypeVar("Found")
Write = tuple[Writer, Any]

_current: ContextVar["Gathering | None"] = ContextVar("gathering", default=None)


class Gathering:
    """Inside `with`, `gather` adds to its `writes`. Its owner must pass those to `write`."""

    def __init__(self, locked: Callable[[], Mapping[int, Ticket]]) -> None:
        """`locked` gives the batch's tickets, or none if they may be out of date."""
        self.locked = locked
        self.writes: list[Write] = []
        self.found: dict[Callable[..., Any], Any] = {}

    def __enter__(self) -> "Gathering":
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)

    def catch_up(self, before: str = "") -> list[Write]:
        """Make the waiting writes, and return them. Call it `before` each statement too."""
        if before.startswith("ROLLBACK"):
            self.writes.clear()  # All are later than its savepoint, which was a statement too.
        made: list[Write] = []
        while waiting := self.writes.copy():
            self.writes.clear()
            # The error comes out of some later query. Code that swallows it must still fail.
            with transaction.atomic(savepoint=False):
                write([waiting])
            made += waiting
        return made


@contextmanager
def until_the_end(locked: Mapping[int, Ticket]) -> Iterator[None]:
    """Gather writes that stand or fall with the whole transaction. They are made at the end, or
    before any query, since a child's creator may count the children that came before it."""
    gathering = Gathering(lambda: locked)

    def before_query(execute: Callable[..., Any], statement: Any, *rest: Any) -> Any:
        gathering.catch_up(before=str(statement))
        return execute(statement, *rest)

    with gathering, connection.execute_wrapper(before_query):
        yield
    gathering.catch_up()


def gather(writer: Callable[[list[Item]], None], items: Iterable[Item]) -> None:
    """Have `writer` called with these items and, in order, the others that the batch gives it.
    Outside a batch it is called at once."""
    if gathering := _current.get():
        gathering.writes.extend([(writer, item) for item in items])
    elif listed := list(items):
        writer(listed)


def write(actions: Sequence[Sequence[Write]]) -> None:
    """Call each function with as many items at a time as two orders allow. An action's writes keep
    their order, since one may need the ids of another, and so do a function's items."""
    queues = [deque(each) for each in actions]
    with at_once():
        while queues := [each for each in queues if each]:
            function, items = queues[0][0][0], []
            for queue in queues:
                while queue and queue[0][0] == function:
                    items.append(queue.popleft()[1])
                if any(later == function for later, _ in queue):
                    break
            function(items)


@contextmanager
def at_once() -> Iterator[None]:
    """Gather nothing. The action that is under way may be refused, and take its writes with it."""
    token = _current.set(None)
    try:
        yield
    finally:
        _current.reset(token)


def locked_tickets() -> Mapping[int, Ticket]:
    """The tickets that the present batch has locked, where they are sure to be as stored."""
    return gathering.locked() if (gathering := _current.get()) else {}


def once(find: Callable[[Mapping[int, Ticket]], Found]) -> Found:
    """What `find` gives for the `locked_tickets`, which must not be empty. It is called once for
    each batch."""
    gathering = _current.get()
    assert gathering is not None
    if find not in gathering.found:
        gathering.found[find] = find(gathering.locked())
    found: Found = gathering.found[find]
    return found
