"""How fast calls may go to one service or destination. It reads no clock and no row.

Four things hold a call back, and it may begin once all four allow it:

- the rate that operators set, counted over a sliding period;
- the concurrency that they set;
- a pause, after the other side has answered 429 or sent a `Retry-After`;
- the pace, which makes the calls after a pause resume gently.

`lines` stores a `Flow` for each service, and decides whose turn each opening is.
"""

from datetime import UTC, datetime, timedelta
from itertools import chain, islice, repeat

from msgspec import Struct

from handlers.wire import Limits

TRAVEL = timedelta(seconds=0.1)
"""Added to each period. Calls take unequal times to arrive, so two that begin a period apart may
reach the other side closer together."""
OVERRUN = timedelta(seconds=2)
"""How long a place is kept past its call's timeout, for a worker that never says that it ended."""
LONGEST_OWN_PAUSE = 60
"""In seconds. With no `Retry-After`, a pause lasts 1 s, and twice as long each time in a row."""
CALM = timedelta(minutes=1)
"""The pace is lifted when the last pause is this long ago, and nobody waits."""
_PARTS = 200
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)


class Recent(Struct):
    """The calls that still count towards a rate: how many stop counting at each time."""

    until: list[tuple[datetime, int]] = []

    def add(self, now: datetime, seconds: float) -> None:
        # Times are rounded up to a part of the period, so that a high rate needs no long list.
        period = timedelta(seconds=seconds)
        end = now + period + TRAVEL
        end += (_EPOCH - end) % (period / _PARTS)
        if self.until and self.until[-1][0] >= end:
            self.until[-1] = (self.until[-1][0], self.until[-1][1] + 1)
        else:
            self.until.append((end, 1))

    def forget(self, now: datetime) -> None:
        self.until = [(end, count) for end, count in self.until if end > now]

    def openings(self, now: datetime, allowed: int, most: int) -> list[datetime]:
        """When each of the next calls may begin, for as many as one period allows."""
        counted = sum(count for _, count in self.until)
        ends = chain.from_iterable(repeat(end, count) for end, count in self.until)
        # If the limit was lowered, the first calls to stop counting make no room.
        times = chain(repeat(now, allowed - counted), islice(ends, max(counted - allowed, 0), None))
        return list(islice(times, most))


class Flow(Struct, omit_defaults=True):
    """The state of one service. It is stored as JSON, so a new field needs a default."""

    limits: Limits = Limits()
    recent: Recent | None = None
    running: dict[str, datetime] = {}
    """The calls under way, by id, each with the time at which its place is given up for lost."""
    paused_until: datetime | None = None
    pauses: int = 0
    """How many pauses there have been in a row, with no call between them that went through."""
    pace: float = 0
    """The calls a second that are allowed since the last pause, or 0 if that is long ago."""
    paced: Recent | None = None
    careful_from: float = 0
    """The pace from which it rises slowly, since the other side objected a little above it."""

    def catch_up(self, now: datetime, *, has_line: bool) -> None:
        """Forget what no longer counts. Call it before anything else, at each new `now`."""
        self.running = {call: until for call, until in self.running.items() if until > now}
        if self.paused_until and self.paused_until + CALM <= now and not has_line:
            self.paused_until, self.paced = None, None
            self.pauses, self.pace, self.careful_from = 0, 0, 0
        for recent in filter(None, (self.recent, self.paced)):
            recent.forget(now)

    def openings(self, now: datetime, most: int) -> list[datetime]:
        """When each of the next calls may begin, soonest first, as far as that is known by now.

        A further opening appears when a call begins, under a rate, or ends, under a concurrency.
        """
        if self.limits.concurrency:
            most = max(0, min(most, self.limits.concurrency - len(self.running)))
        allowing = [[max(now, self.paused_until or now)] * most]
        if self.limits.calls:
            allowing.append((self.recent or Recent()).openings(now, self.limits.calls, most))
        if self.pace:
            allowing.append((self.paced or Recent()).openings(now, int(self.pace), most))
        return [max(times) for times in zip(*allowing, strict=False)]

    def begin(self, now: datetime, call: str, timeout: float) -> None:
        if self.limits.calls:
            self.recent = self.recent or Recent()
            self.recent.add(now, self.limits.per_seconds)
        if self.pace:
            self.paced = self.paced or Recent()
            self.paced.add(now, 1)
        if self.limits.concurrency:
            self.running[call] = now + timedelta(seconds=timeout) + OVERRUN

    def end(self, now: datetime, call: str) -> None:
        """Note a call that the other side did not object to.

        Each raises the pace by one, which doubles it every second. From `careful_from` on, it
        rises by only a quarter of a call a second.
        """
        self.running.pop(call, None)
        if self.pace and not self.is_paused(now):
            self.pauses = 0
            self.pace += 0.25 / self.pace if 0 < self.careful_from <= self.pace else 1

    def pause(self, now: datetime, call: str, seconds: float | None) -> None:
        """Note a call to which the other side said "not so fast", and for how long if it said."""
        self.running.pop(call, None)
        # Calls that were on their way together all get that answer, which is one objection.
        if not self.is_paused(now):
            if self.pace > 1:
                self.careful_from = max(0.75 * self.pace, 4)
            self.pauses, self.pace = self.pauses + 1, 1
        if seconds is None:
            seconds = min(2 ** min(self.pauses - 1, 30), LONGEST_OWN_PAUSE)
        self.paused_until = max(now + timedelta(seconds=seconds), self.paused_until or now)

    def is_paused(self, now: datetime) -> bool:
        return self.paused_until is not None and self.paused_until > now
