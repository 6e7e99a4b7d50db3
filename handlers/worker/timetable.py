"""When to ask the backend for its schedule, and which queues to wake. It has no clock and no I/O.

A timer that fires asks the backend instead of sending a task, so the queues' timers come down to
the earliest of them, and each answer sets them all afresh.
"""

import math

from handlers import wire

SETTLE_SECONDS = 0.5
"""After a task is sent or has ended, the wait before we ask what became of its queue."""
LONGEST_PAUSE_SECONDS = 5.0
GAP_SECONDS = 0.1
"""Between two questions, however many tickets fall due one after another."""
AGAIN_SECONDS = 0.01


def _longer(pause: float) -> float:
    return min(max(SETTLE_SECONDS, pause * 2), LONGEST_PAUSE_SECONDS)


class Timetable:
    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._wanted_at = -math.inf
        self._allowed_at = -math.inf
        self._outage_pause = 0.0
        self._woken: dict[str, tuple[float, float]] = {}
        """For each queue that was due when last asked: when it was woken, and the pause since."""
        self.served: frozenset[str] = frozenset()

    @property
    def ask_at(self) -> float:
        return max(self._wanted_at, self._allowed_at)

    def ask_by(self, when: float) -> None:
        self._wanted_at = min(self._wanted_at, when)

    def hinted(self, hint: wire.Hint, now: float) -> bool:
        """Say whether to wake the hint's queue now."""
        if hint.event != "ticket.changed":
            return False
        if hint.due_in > 0:
            self.ask_by(now + hint.due_in)
            return False
        # The task may be lost; and a queue that we do not serve may have just become ours.
        self.ask_by(now + SETTLE_SECONDS)
        return hint.queue in self.served

    def drained(self, queue: str, now: float) -> None:
        """A batch was run, so a queue that is still due is busy and not stuck."""
        self._woken.pop(queue, None)
        self.ask_by(now + SETTLE_SECONDS)

    def asking(self, now: float) -> None:
        # Before the request, so that what is heard while it travels earns another.
        self._wanted_at = now + self._interval

    def answered(self, schedule: wire.Schedule, now: float) -> list[str]:
        """The queues to wake, whatever their marks say."""
        self.served = frozenset(schedule.queues)
        self._outage_pause = 0
        self._allowed_at = now + (AGAIN_SECONDS if schedule.again else GAP_SECONDS)
        if schedule.again:
            self.ask_by(now)
        before, self._woken = self._woken, {}
        wake = []
        for queue, due_in in schedule.queues.items():
            if due_in is None:
                continue
            if due_in > 0:
                self.ask_by(now + due_in)
                continue
            woken_at, pause = before.get(queue, (-math.inf, 0.0))
            if now >= woken_at + pause:
                woken_at, pause = now, _longer(pause)
                wake.append(queue)
            self._woken[queue] = (woken_at, pause)
            self.ask_by(woken_at + pause)
        return wake

    def failed(self, now: float) -> None:
        self._outage_pause = _longer(self._outage_pause)
        self._allowed_at = now + min(self._outage_pause, max(self._interval, GAP_SECONDS))
        self.ask_by(now)
