"""Limiting how many calls one process makes at once to one service, destination or function."""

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
    """Lets `MAX_CALLS` calls to one service run at once, and keeps the rest in line."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(MAX_CALLS)
        self._answered_at = self._silent_at = float("-inf")

    async def through(
        self, call: Callable[[], Awaitable[Any]], timeout: float, window: Window
    ) -> Any:
        """Wait in line, then make the call, for `timeout` seconds at most and within the window.

        It raises `Postponed` if too little of the window is left to begin. It raises `Failure` if
        the call times out, or if the service stayed silent for a whole timeout while this call
        waited.
        """
        now = asyncio.get_running_loop().time
        arrived = now()
        async with self._slots:
            # If they were tried, every MAX_CALLS in line for a hung service would cost a timeout.
            if self._silent_at > arrived:
                raise Failure("Not tried: the calls before it got no answer.", code="timeout")
            started = now()
            seconds = min(timeout, window.end - started)
            # A call needs its whole timeout or half the window. With the first rule alone, one
            # whose timeout is longer than the window would never begin.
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
