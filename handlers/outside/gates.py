"""What a call waits for inside its process: a place among the calls at once, while time allows."""

import asyncio
from typing import NamedTuple

from handlers.outside.errors import Postponed

MAX_CALLS = 32


class Window(NamedTuple):
    """The part of a lease in which calls are made, on the event loop's clock."""

    start: float
    end: float

    def last_start(self, timeout: float, *, at_best: bool) -> float:
        """The latest time at which a call may begin. A call that is cut off must be repeated, so it
        needs its whole timeout or, if that is longer, nearly all of the window.

        `at_best` says that no later pass could begin it sooner, as it is its pass's first call and
        has not waited. Half the window must then do, or on a slow machine it would never begin.
        """
        return self.end - min(timeout, (self.end - self.start) * (0.5 if at_best else 0.9))


class Gate:
    """Lets one process make `MAX_CALLS` calls at once to one service, destination or function."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(MAX_CALLS)

    @property
    def is_full(self) -> bool:
        return self._places.locked()

    async def enter(self, last_start: float) -> None:
        """Take a place, until `leave`. Raises `Postponed` if none is free by `last_start`, so that
        the pass can still report, within its lease, the answers that it has."""
        try:
            async with asyncio.timeout_at(last_start if self.is_full else None):
                await self._places.acquire()
        except TimeoutError:
            raise Postponed from None

    def leave(self) -> None:
        self._places.release()
