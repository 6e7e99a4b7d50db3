"""How many calls one process makes at once to one service, destination or function."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from handlers.outside.errors import Failure, Postponed

MAX_CALLS = 32


class Window(NamedTuple):
    """The part of a lease in which calls are made, on the event loop's clock."""

    start: float
    end: float


class Gate:
    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(MAX_CALLS)
        self._answered_at = self._silent_at = float("-inf")

    async def through(
        self, call: Callable[[], Awaitable[Any]], timeout: float, window: Window
    ) -> Any:
        """Wait for a turn, then give the call `timeout` seconds, all within the window."""
        now = asyncio.get_running_loop().time
        arrived = now()
        async with self._slots:
            # Otherwise a service that hangs would cost one timeout for every MAX_CALLS in line.
            if self._silent_at > arrived:
                raise Failure("Not tried: the calls before it got no answer.", code="timeout")
            started = now()
            seconds = min(timeout, window.end - started)
            # Half the window must do for a long timeout, or else that call would never begin.
            if seconds <= 0 or seconds < min(timeout, (window.end - window.start) / 2):
                raise Postponed
            limit = asyncio.timeout(seconds)
            try:
                async with limit:
                    return await call()
            except TimeoutError:
                if not limit.expired():
                    raise
                if seconds == timeout and self._answered_at < started:
                    self._silent_at = now()
                raise Failure(f"No answer came in {seconds:.3g} s.", code="timeout") from None
            finally:
                if not limit.expired():
                    self._answered_at = now()
