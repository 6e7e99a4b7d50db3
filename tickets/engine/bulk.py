"""What actions read and write for a whole batch: `call.read`, `call.add` and `call.write`.

Nobody can tell whose fault it is when a function fails that was called for many tickets. So the
batch is then done again *apart*: each action reads for its own subject, and its writes are made in
its own savepoint. A batch of one is always done apart.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Model

from tickets.declaring.call import Call, Insert, Reader, Writer
from tickets.engine import django_internals, watchdog
from tickets.engine.gathering import Gathering, Write, write
from tickets.engine.isolation import Guard
from tickets.engine.subjects import Locked
from tickets.engine.transactions import is_conflict

MAX_SHARED_READS = 10
"""A lambda, or an argument that differs with the subject, makes a new read in every action. If each
of those were for the whole batch, the cost would grow with the square of its size."""

_ONLY_READS = re.compile(
    r"[\s(]*SELECT\b(?!.*\bFOR (?:NO KEY |KEY )?(?:UPDATE|SHARE)\b)", re.I | re.S
)
_TABLE = re.compile(r'\b(?:FROM|JOIN|INTO|UPDATE)\s+(?:"?[\w$-]+"?\.)?"?([\w$-]+)', re.I)


class FailedTogether(Exception):
    """A function failed that was called for several tickets."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


class _Read(NamedTuple):
    answers: Mapping[Any, Any]
    tables: set[str]


class Bulk:
    """The shared reads and the waiting writes of one batch's actions on one type.

    Call `note_query` before each statement of an action, which must find the action's own rows.
    Call `save` before an action's first statement, and after the last action.
    """

    def __init__(
        self,
        guard: Guard,
        watch: watchdog.Watch,
        subjects: Locked,
        others: Callable[[], list[Model]],
        gathering: Gathering,
        *,
        together: bool,
    ) -> None:
        """`others` gives the subjects whose turn is yet to come."""
        self._guard, self._watch, self._subjects, self._others = guard, watch, subjects, others
        self._gathering, self._together = gathering, together
        self._reads: dict[Hashable, _Read] = {}
        self._reading: list[set[str]] = []
        """The tables of the shared reads that are under way."""
        self._written: set[str] = set()
        """The tables that actions have written or locked with queries of their own."""
        self._kept: list[list[Write]] = []
        """The waiting writes of each action that has succeeded."""
        self._call: Call | None = None
        self._own = gathering.writes
        """The waiting writes of the action that is under way."""

    @contextmanager
    def around_action(self, call: Call, subject: Model) -> Iterator[list[Write]]:
        """Gives the list of the action's waiting writes, which are lost unless `keep` gets it."""
        self._call, self._subject = call, subject
        waiting: list[Write] = []
        try:
            with self._gathering:
                yield waiting
                if not self._together:  # Its children and its pass's messages come after `run`.
                    self._write_own()
            waiting += self._own
        finally:
            self._call = None
            self._own.clear()

    def run(self, function: Callable[[Any, Call], None], subject: Any, call: Call) -> None:
        """Call an action's function, and make at once any writes of it that cannot wait."""
        function(subject, call)
        if self._own and not (self._together and self._can_wait()):
            self._write_own()

    def _can_wait(self) -> bool:
        """They cannot if the subject needs the id of a new row, or a later subject may show one."""
        related = django_internals.loaded_relations(self._subject).values()
        models = {function.model for function, _ in self._own if isinstance(function, Insert)}
        return not (
            any(row is not None and row.pk is None for row in related)
            or any(map(self._subjects.are_read_from, models))
        )

    def keep(self, writes: list[Write]) -> None:
        self._kept.append(writes)

    def read(self, call: Call, function: Reader, arguments: tuple[Hashable, ...]) -> Any:
        self._require_running(call)
        key, subject = (function, arguments), self._subject
        if read := self._reads.get(key):
            if read.tables.isdisjoint(self._written) and not self._subjects.outdated:
                return read.answers.get(subject.pk)
        elif self._together and len(self._reads) < MAX_SHARED_READS and (others := self._others()):
            tables: set[str] = set()
            self._reading.append(tables)
            try:
                with self._for_all():
                    answers = self._watch.shared_step(function, [subject, *others], *arguments)
                    self._reads[key] = _Read(answers, tables)
                    return answers.get(subject.pk)
            finally:
                self._reading.pop()
        return function([subject], *arguments).get(subject.pk)

    def write(self, call: Call, function: Writer, item: Any) -> None:
        self._require_running(call)
        self._own.append((function, item))

    def note_query(self, statement: str) -> None:
        self._write_own()
        if not self._together:
            return
        if not _ONLY_READS.match(statement):
            self._written |= _tables_in(statement)
        for tables in self._reading:
            tables |= _tables_in(statement)

    def _write_own(self) -> None:
        """Make the waiting writes of the action that is under way, as queries of its own."""
        while self._own:
            own = self._own.copy()
            self._own.clear()
            # The error comes out of some later query. An action that swallows it must still fail.
            with transaction.atomic(savepoint=False):
                write([own])

    def save(self) -> None:
        """Make the waiting writes of the actions that have succeeded."""
        if not self._kept:
            return
        kept, self._kept = self._kept, []
        with self._for_all(), self._guard.around_shared_write():
            self._watch.shared_step(write, kept)

    @contextmanager
    def _for_all(self) -> Iterator[None]:
        try:
            yield
            if connection.needs_rollback:
                raise transaction.TransactionManagementError("It left a broken transaction.")
        except Exception as error:
            if isinstance(error, watchdog.Overran | FailedTogether) or is_conflict(error):
                raise
            raise self._guard.fail_batch(FailedTogether(error)) from error

    def _require_running(self, call: Call) -> None:
        if call is not self._call:
            raise RuntimeError("This call has ended: only its action can read and write with it.")


def _tables_in(statement: str) -> set[str]:
    return {name.lower() for name in _TABLE.findall(statement)}
