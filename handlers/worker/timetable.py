"""When to ask the backend for its schedule, and which queues to wake. It has no clock and no I/O.

A timer that fires asks the backend instead of sending a task, so the queues' timers come down to
the earliest of them, and each answer sets them all afresh.
"""

import math

from handlers import wire

SETTLE_SECONDS = 0.5
"""After a task is sent or has ended, the wait before asking what became of its queue."""
LONGEST_PAUSE_SECONDS = 5.0
GAP_SECONDS = 0.1
"""The least time between two requests for the schedule, however many tickets fall due."""
AGAIN_SECONDS = 0.01
"""The least time between two requests, when the backend's answer says to ask again."""


def _longer(pause: float) -> float:
    """The next pause of a backoff: twice this one, within bounds."""
    return min(max(SETTLE_SECONDS, pause * 2), LONGEST_PAUSE_SECONDS)


class Timetable:
    """The listener's plan. Tell it what happens, with the time, and read `ask_at`."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._wanted_at = -math.inf
        self._allowed_at = -math.inf
        self._outage_pause = 0.0
        self._woken: dict[str, tuple[float, float]] = {}
        """For each queue that was due at the last answer: when it was woken, and how long to wait
        before waking it again.
        """
        self.served: frozenset[str] = frozenset()
        """The queues that the backend's last answer listed for this worker."""

    @property
    def ask_at(self) -> float:
        """When to ask for the schedule next."""
        return max(self._wanted_at, self._allowed_at)

    def ask_by(self, when: float) -> None:
        """Bring the next request for the schedule forward to `when`, if it is planned for later."""
        self._wanted_at = min(self._wanted_at, when)

    def hinted(self, hint: wire.Hint, now: float) -> bool:
        """Note a hint, and say whether to wake its queue now."""
        if hint.event != "ticket.changed":
            return False
        if hint.due_in > 0:
            self.ask_by(now + hint.due_in)
            return False
        # Ask soon in any case: the task may be lost, or the queue may have just become ours.
        self.ask_by(now + SETTLE_SECONDS)
        return hint.queue in self.served

    def drained(self, queue: str, now: float) -> None:
        """Note that a batch has run. If its queue is still due it is busy, so its backoff ends."""
        self._woken.pop(queue, None)
        self.ask_by(now + SETTLE_SECONDS)

    def asking(self, now: float) -> None:
        """Note that a request for the schedule is about to be sent."""
        # Reset before the request, so that a hint heard while it travels earns another request.
        self._wanted_at = now + self._interval

    def answered(self, schedule: wire.Schedule, now: float) -> list[str]:
        """Note the backend's schedule, and return the queues to wake whatever their marks say.

        A queue that stays due with no batch run is woken again after longer and longer pauses.
        """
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
        """Note that a request for the schedule failed, and plan the next after a growing pause."""
        self._outage_pause = _longer(self._outage_pause)
        self._allowed_at = now + min(self._outage_pause, max(self._interval, GAP_SECONDS))
        self.ask_by(now)
