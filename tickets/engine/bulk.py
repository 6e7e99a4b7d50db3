"""What actions read and write for a whole batch: `call.read`, `call.add` and `call.write`.

Nobody can tell whose fault it is when a function fails that was called for many tickets. So the
batch is then done again *apart*: each action reads for its own subject, and its writes are made in
its own savepoint. So it is when a function does what cannot be shared, such as changing a subject.
A batch of one is always done apart.
"""

import copy
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Model

from tickets.declaring.call import Call, Reader, Writer, answers_of
from tickets.engine import django_internals, watchdog
from tickets.engine.edits import Edit
from tickets.engine.gathering import Gathering, Write, write
from tickets.engine.inserts import Insert
from tickets.engine.isolation import BatchLost, Guard
from tickets.engine.subjects import Locked
from tickets.engine.transactions import is_conflict
from tickets.models import Ticket

MAX_SHARED_READS = 10
"""A lambda, or an argument that differs with the subject, makes a new read in every action. If each
of those were for the whole batch, the cost would grow with the square of its size."""

UPDATES_TICKETS = f'UPDATE "{Ticket._meta.db_table}"'
"""How a statement begins by which the engine moves, wakes or otherwise changes tickets."""

_ONLY_READS = re.compile(
    r"[\s(]*SELECT\b(?!.*\bFOR (?:NO KEY |KEY )?(?:UPDATE|SHARE)\b)", re.I | re.S
)
_NAME = r'\s+(?:ONLY\s+)?(?:"?[\w$-]+"?\.)?"?([\w$-]+)'
_TABLE = re.compile(rf"\b(?:FROM|JOIN|INTO|UPDATE){_NAME}", re.I)
_TARGET = re.compile(rf"\b(?:INTO|(?<!FOR )(?<!KEY )UPDATE|DELETE\s+FROM){_NAME}", re.I)
_WORD = re.compile(r"[\w$-]+")

_objections: ContextVar[list[str] | None] = ContextVar("objections", default=None)
"""What the shared write that is under way has done that a batch cannot share."""


class FailedTogether(BatchLost):
    """A function failed that was called for several tickets."""


class NotShareable(Exception):
    """A shared function did something that is right only for one ticket at a time."""


class _Read(NamedTuple):
    answers: Mapping[Any, Any]
    words: set[str]
    """Those of its statements, among which are its tables, however the SQL joins them."""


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
        self._reading: list[list[str]] = []
        """The statements of the shared reads that are under way."""
        self._written: set[str] = set()
        """The tables that actions have written or locked with queries of their own."""
        self._kept: list[list[Write]] = []
        """The waiting writes of each action that has succeeded."""
        self._call: Call | None = None
        self._own = gathering.writes
        """The waiting writes of the action that is under way."""
        self._added: list[tuple[Model, Any]] = []
        """The rows of that action which have been inserted, each with the id that it got."""
        self._has_function = False
        """That action has given `write` a function of the app's."""
        self._lent: list[Edit | None] = []
        """For each action whose functions wait: what follows its subject, which may be an item."""
        if (objections := _objections.get()) is not None:
            objections.append("called `act`")

    def around_action(self, call: Call, subject: Model) -> "Bulk":
        """In a `with`, gives the list of the action's waiting writes, which are lost unless `keep`
        gets it. Every action pays for this, so it is no generator."""
        self._call, self._subject, self._added, self._has_function = call, subject, [], False
        return self

    def __enter__(self) -> list[Write]:
        self._waiting: list[Write] = []
        self._gathering.__enter__()
        return self._waiting

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                if not self._together:  # Its children and its pass's messages come after `run`.
                    self._write_own()
                self._waiting += self._own
        finally:
            self._gathering.__exit__()
            self._call = None
            self._own.clear()

    def run(self, function: Callable[[Any, Call], None], subject: Any, call: Call) -> None:
        """Call an action's function, and make at once any writes of it that cannot wait."""
        function(subject, call)
        if self._own and not (self._together and self._can_wait()):
            self._write_own()
        for row, pk in self._added:
            if row.pk not in (pk, None):
                name = type(row).__name__
                raise ValueError(f"This {name} was added and also saved, which stores it twice.")

    def _can_wait(self) -> bool:
        """They cannot if the subject needs the id of a new row, or a later subject may show one."""
        related = django_internals.loaded_relations(self._subject).items()
        inserts = {function for function, _ in self._own if isinstance(function, Insert)}
        return not (
            any(row and row.pk is None and hasattr(self._subject, f"{n}_id") for n, row in related)
            or any(self._subjects.are_read_from(each) for one in inserts for each in one.tables)
        )

    def keep(self, writes: list[Write]) -> None:
        self._kept.append(writes)
        if self._has_function:
            self._lent.append(None if isinstance(self._subject, Ticket) else Edit(self._subject))

    def read(self, call: Call, function: Reader, arguments: tuple[Hashable, ...]) -> Any:
        self._require_running(call)
        subject = self._subject
        if not (read := self._shared_read(function, arguments)):
            return answers_of(function, [subject], arguments).get(subject.pk)
        # Answers may have parts in common, which an action could change and then be refused.
        with self._for_all():
            return copy.deepcopy(read.answers.get(subject.pk), {id(subject): subject})

    def _shared_read(self, function: Reader, arguments: tuple[Hashable, ...]) -> _Read | None:
        """The batch's read, unless a read for this action alone is known to differ."""
        if not self._together or self._subjects.is_edited():
            return None
        key = (function, arguments, tuple(map(type, arguments)))  # For 1 equals True.
        read = self._reads.get(key)
        if not read or any(_may_write(writer, read.words) for writer, _ in self._own):
            self._write_own()
        if read:
            is_current = read.words.isdisjoint(self._written) and not self._subjects.outdated
            return read if is_current else None
        if len(self._reads) >= MAX_SHARED_READS or not (others := self._others()):
            return None
        statements: list[str] = []
        self._reading.append(statements)
        try:
            with self._for_all():
                subjects = [self._subject, *others]
                answers = self._watch.shared_step(answers_of, function, subjects, arguments)
                text = " ".join(statements)
                if _TARGET.search(text):  # That would stand for the actions that are refused too.
                    raise NotShareable("A function of `call.read` wrote to the database.")
        finally:
            self._reading.pop()
        self._reads[key] = _Read(answers, set(_WORD.findall(text.lower())))
        return self._reads[key]

    def add(self, call: Call, row: Model) -> None:
        self._require_running(call)
        self._own.append((Insert(type(row)), row))

    def write(self, call: Call, function: Writer, item: Any) -> None:
        self._require_running(call)
        self._has_function = True
        self._own.append((function, item))

    def note_query(self, statement: str) -> None:
        self._write_own(before=statement)
        if not self._together:
            return
        if not _ONLY_READS.match(statement):
            self._written |= {name.lower() for name in _TABLE.findall(statement)}
        for statements in self._reading:
            statements.append(statement)

    def _write_own(self, before: str = "") -> None:
        """Make the waiting writes of the action that is under way, as queries of its own."""
        made = self._gathering.catch_up(before)
        self._added += [(row, row.pk) for writer, row in made if isinstance(writer, Insert)]

    def save(self) -> None:
        """Make the waiting writes of the actions that have succeeded."""
        if not self._kept:
            return
        kept, self._kept = self._kept, []
        with self._for_all(), self._guard.around_shared_write(), self._sparing_subjects():
            self._watch.shared_step(write, kept)

    @contextmanager
    def _sparing_subjects(self) -> Iterator[None]:
        """Fail if an app's function changes tickets, subjects, or what those were read from. The
        batch has read them already, and would overwrite the change or act without it."""
        lent, self._lent = self._lent, []
        if not lent:
            yield
            return
        objections: list[str] = []

        def note(execute: Callable[..., Any], statement: Any, *rest: Any) -> Any:
            for table in filter(self._subjects.are_read_from, _TARGET.findall(str(statement))):
                objections.append(f"wrote {table}, which the type's `subjects` read")
            if str(statement).startswith(UPDATES_TICKETS):
                objections.append("changed a ticket")
            return execute(statement, *rest)

        token = _objections.set(objections)
        try:
            with connection.execute_wrapper(note):
                yield
        finally:
            _objections.reset(token)
        if any(edit and edit.has_changes() for edit in lent):
            objections.append("changed a subject")
        if objections:
            raise NotShareable(f"A function of `call.write` {objections[0]}.")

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


def _may_write(writer: Writer, words: set[str]) -> bool:
    """Whether a waiting write may reach a table that is among these words."""
    return not isinstance(writer, Insert) or any(each.lower() in words for each in writer.tables)
