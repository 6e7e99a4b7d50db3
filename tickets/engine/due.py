"""When a ticket is next due: the engine's central rule.

A ticket's `due_at` is the earliest time at which a worker may claim it. None means that only a wake
will make it due. The functions here decide that time and name the `Case` that applied. They read
no clock, setting or row, and write nothing: their callers store the result.

| When                             | The function       | Called from           |
|----------------------------------|--------------------|-----------------------|
| a ticket is created              | `after_creation`   | `creation`            |
| it moves                         | `after_move`       | `batch`               |
| a worker claims it               | `under_lease`      | `claims`              |
| the worker reports on the pass   | `after_pass`       | `reports`             |
| the lease runs out instead       | `after_lost_lease` | `claims`              |
| it is woken, or resumed by staff | `after_wake`       | `changes`, `controls` |
| its turn at a service is known   | `at_turn`          | `lines`               |
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

from blocks.contract import DEFERRED_RECHECK
from handlers.record import Ending
from tickets.declaring import conf

REPEAT_AFTER = timedelta(seconds=1)
LONGEST_BACKOFF = timedelta(hours=1)
LONGEST_DEFER = timedelta(seconds=conf.LARGEST)


class Case(Enum):
    ARRIVED = auto()
    """The ticket has entered a status. It is due now, even if the status has no handler, so that a
    move cannot race with the first publication of one."""
    FINISHED = auto()
    """It has entered a final status, or a resting one with no event to take. It is not due."""
    CIRCLING = auto()
    """Handlers have moved it too often with no wait between. It is due after the recheck time, so
    that a circle of statuses cannot keep the workers busy."""

    LEASED = auto()
    """A worker has claimed it. It is due when the lease ends, so that a worker's crash leaves it
    due with nobody's help."""

    OUTDATED = auto()
    """It was woken during the pass, or another version became active. It is due now, whatever the
    pass asked for, because the pass decided on something that is no longer so."""
    BUSY = auto()
    """The pass failed on a row that another transaction had locked. Most locks are short, so it is
    due in a second, doubled for each further time in a row, until that is the recheck time."""
    HUNG = auto()
    """Its action or its context ran past the time limit, and each try costs a worker that long. It
    is due after the recheck time, doubled for each further time in a row, up to an hour."""
    DEFERRED = auto()
    """The pass named a time in the future. It is due then."""
    WAITING = auto()
    """The pass waits for an event or for children, with no deadline. It is not due."""
    UNDECIDED = auto()
    """The pass named no time and is not waiting, as after an error. It is due after the recheck
    time."""
    OVERDUE = auto()
    """The pass named a time that has already come. It is due now."""
    CHILDREN_ENDED = auto()
    """The pass waits for children, but all have ended, so none will wake it. That happens when the
    keys that it spawns are those of ended children. It is due now."""
    REPEATING = auto()
    """As `OVERDUE` or `CHILDREN_ENDED`, but this is not the stay's first pass and it made no
    progress, so the next would do the same at once. It is due in a second."""

    LOST_IN_BATCH = auto()
    """Its lease ran out in a batch, where any ticket may have killed the process. It stays due, and
    keeps its place in the queue."""
    LOST_ALONE = auto()
    """Its lease ran out while it ran alone, so it is to blame. It is due after one lease's length,
    doubled for each further loss in a row, up to an hour."""

    WOKEN = auto()
    """Something that its handler reads has changed. It is due now."""
    ALREADY_DUE = auto()
    """It was woken while due. It keeps its place in the queue."""
    WOKEN_UNDER_LEASE = auto()
    """It was woken during a pass. The lease keeps its end, and the report will find `OUTDATED`."""

    TURN = auto()
    """It is first in line at a service, which has an opening. It is due then, unless it is due
    sooner. Until then it was `DEFERRED` for a long time, in case its place in line were lost."""


class Due(NamedTuple):
    case: Case
    at: datetime | None


class Timing(NamedTuple):
    """The settings that the rule depends on."""

    recheck: timedelta
    lease: timedelta
    circle_moves: float

    @classmethod
    def from_settings(cls) -> "Timing":
        return cls(
            recheck=timedelta(seconds=conf.value(DEFERRED_RECHECK)),
            lease=timedelta(seconds=conf.value(conf.LEASE_SECONDS)),
            circle_moves=conf.value(conf.CIRCLE_MOVES),
        )

    def for_type(self, settings: Mapping[str, float]) -> "Timing":
        """With the recheck time among these settings of a type, which the desk may have set."""
        return self._replace(recheck=timedelta(seconds=settings[DEFERRED_RECHECK.name]))


class EndedPass(NamedTuple):
    """What the rule needs to know of a pass that has reported, and of its ticket."""

    ending: Ending
    asked_for: datetime | None = None
    """The time to which the pass deferred, or its wait's deadline."""
    outdated: bool = False
    """The ticket was woken during the pass, or its version or a setting has been replaced."""
    awaits_ended_children: bool = False
    first_of_stay: bool = False
    spawned: bool = False
    """The report created children."""
    noted: bool = False
    """The report changed the runtime's notes for the stay."""
    times_busy: int = 0
    """If the pass failed on a lock: how many passes in a row have failed, with this one."""
    times_hung: int = 0
    """The same, if it failed on the time limit."""


def after_creation(now: datetime, *, idle: bool) -> Due:
    """`idle` says that the ticket starts in a finished status."""
    return Due(Case.FINISHED, None) if idle else Due(Case.ARRIVED, now)


def after_move(now: datetime, timing: Timing, *, idle: bool, quick_moves: int = 0) -> Due:
    """`idle` says that the new status is finished and has no event to take. `quick_moves` counts
    the moves in a row, with this one, that handlers made with no wait."""
    if idle:
        return Due(Case.FINISHED, None)
    if quick_moves >= timing.circle_moves:
        return Due(Case.CIRCLING, now + timing.recheck)
    return Due(Case.ARRIVED, now)


def under_lease(now: datetime, timing: Timing) -> Due:
    return Due(Case.LEASED, now + timing.lease)


def after_pass(now: datetime, timing: Timing, ended: EndedPass) -> Due:
    """The first case that applies wins."""
    if ended.outdated:
        return Due(Case.OUTDATED, now)
    if ended.times_busy and (wait := _doubled(REPEAT_AFTER, ended.times_busy)) < timing.recheck:
        return Due(Case.BUSY, now + wait)
    if ended.times_hung:
        return Due(Case.HUNG, now + _doubled(timing.recheck, ended.times_hung))
    if ended.awaits_ended_children:
        # A pass that has noted its spawns will get past them next time.
        return _now_unless_repeating(Case.CHILDREN_ENDED, now, ended.first_of_stay or ended.noted)
    if ended.asked_for is None:
        if ended.ending == "waiting":
            return Due(Case.WAITING, None)
        return Due(Case.UNDECIDED, now + timing.recheck)
    if ended.asked_for <= now:
        # A handler may spawn a part of its children and defer by no time, again and again.
        return _now_unless_repeating(Case.OVERDUE, now, ended.first_of_stay or ended.spawned)
    return Due(Case.DEFERRED, min(ended.asked_for, now + LONGEST_DEFER))


def after_lost_lease(
    now: datetime, timing: Timing, *, due_at: datetime | None, losses_alone: int
) -> Due:
    """`losses_alone` counts the leases in a row, with this one, that the ticket lost alone."""
    if not losses_alone:
        return Due(Case.LOST_IN_BATCH, due_at)
    return Due(Case.LOST_ALONE, now + _doubled(timing.lease, losses_alone))


def after_wake(now: datetime, *, due_at: datetime | None = None, leased: bool = False) -> Due:
    """A wake never postpones the ticket's present `due_at`."""
    if leased:
        return Due(Case.WOKEN_UNDER_LEASE, due_at)
    if due_at is not None and due_at <= now:
        return Due(Case.ALREADY_DUE, due_at)
    return Due(Case.WOKEN, now)


def at_turn(opening: datetime, *, due_at: datetime | None) -> Due:
    return Due(Case.TURN, min(opening, due_at or opening))


def _doubled(first: timedelta, times: int) -> timedelta:
    seconds = first.total_seconds() * 2 ** min(times - 1, 30)
    return timedelta(seconds=min(max(seconds, 0), LONGEST_BACKOFF.total_seconds()))


def _now_unless_repeating(case: Case, now: datetime, made_progress: bool) -> Due:
    return Due(case, now) if made_progress else Due(Case.REPEATING, now + REPEAT_AFTER)
