"""Sending the backend's hints to workers. A request never waits for this, and never fails by it."""

import asyncio
import atexit
import contextlib
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from handlers.wire import Hint
from handlers.xmpp import stanza
from handlers.xmpp.settings import SettingsError, XmppSettings, read_settings

logger = logging.getLogger("usher.xmpp")

GAP_SECONDS = 0.005
"""A lone hint goes at once; those that follow within this time go together."""
FLUSH_SECONDS = 2.0
MAX_WAITING = 2000
"""The most hints that wait to be sent. Reconciliation finds the tickets of any that are dropped."""


def publish(hints: Iterable[Hint]) -> None:
    """Send hints in the background. Without `USHER_XMPP_HOST` it does nothing."""
    try:
        if publisher := _get():
            publisher.add(hints)
    except Exception:
        logger.exception("Hints were lost; workers will find the tickets by reconciliation")


def connect() -> None:
    """Start to log in now, so that the first hint need not wait for it. Call it after a fork."""
    publish(())


def close() -> None:
    """Send the waiting hints, for `FLUSH_SECONDS` at most, and disconnect.

    The next `publish` reads the settings afresh.
    """
    global _publisher, _misconfigured
    with _lock:
        publisher, _publisher, _misconfigured = _publisher, None, False
    if publisher:
        publisher.close()


class Outbox:
    """Hints that wait to be sent: one for each event and queue, with the earliest due time.

    A later time need not be kept, since a listener asks for the next one after each drain.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[tuple[Any, str], tuple[dict[int, None], float]] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, hint: Hint, now: float) -> None:
        key, due_at = (hint.event, hint.queue), now + hint.due_in
        with self._lock:
            if key not in self._waiting and len(self._waiting) >= MAX_WAITING:
                return
            tickets, earlier = self._waiting.get(key) or ({}, due_at)
            tickets.update(dict.fromkeys(hint.tickets[: stanza.MAX_TICKETS - len(tickets)]))
            self._waiting[key] = (tickets, min(due_at, earlier))

    def take(self, clock: Callable[[], float]) -> list[Hint]:
        """Empty the outbox, and return its hints, with their due times counted from now."""
        with self._lock:
            waiting, self._waiting = self._waiting, {}
        # Read only now: by an earlier time, a hint that came meanwhile would seem not yet due.
        now = clock()
        return [
            Hint(event, queue, tuple(tickets), max(0, due_at - now))
            for (event, queue), (tickets, due_at) in waiting.items()
        ]


class _Loop(asyncio.SelectorEventLoop):
    """An event loop that looks up host names on its own thread."""

    async def getaddrinfo(self, host: Any, port: Any, **options: Any) -> Any:
        # asyncio resolves names in a thread pool, which takes no work once the process is exiting:
        # just when a short command's hints are sent.
        return socket.getaddrinfo(host, port, **options)


class _Publisher:
    """This process's XMPP connection, and the thread that sends the outbox through it."""

    def __init__(self, settings: XmppSettings) -> None:
        # Imported here, so that a process that sends nothing does not pay for slixmpp.
        from handlers.xmpp.client import Connection

        self._outbox = Outbox()
        self._has_work = asyncio.Event()
        self._closing = False
        self._connection = Connection(settings, on_online=self._has_work.set)
        self._loop = _Loop()
        self._thread = threading.Thread(target=self._run, name="usher-xmpp", daemon=True)
        self._thread.start()

    def add(self, hints: Iterable[Hint]) -> None:
        now = time.monotonic()
        for hint in hints:
            if stanza.is_sendable(hint):
                self._outbox.add(hint, now)
        if not self._has_work.is_set():
            self._loop.call_soon_threadsafe(self._has_work.set)

    def close(self) -> None:
        self._closing = True
        with contextlib.suppress(RuntimeError):  # The loop may have seen `_closing` and ended.
            self._loop.call_soon_threadsafe(self._has_work.set)
        self._thread.join(FLUSH_SECONDS + 0.5)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        connection = self._connection
        staying = asyncio.create_task(connection.run())
        while not self._closing:
            await self._has_work.wait()
            self._has_work.clear()
            while not (connection.writable or self._closing):
                await asyncio.sleep(0.05 if connection.problem else GAP_SECONDS)
            self._send()
            await asyncio.sleep(GAP_SECONDS)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_SECONDS):
                # A first login is worth waiting for; a server known to be down is not.
                while self._outbox and not (connection.writable or connection.problem):
                    await asyncio.sleep(GAP_SECONDS)
                self._send()
                await connection.confirm()
        staying.cancel()

    def _send(self) -> None:
        if self._connection.writable:
            for hint in self._outbox.take(time.monotonic):
                self._connection.send(hint)


_lock = threading.Lock()
_publisher: _Publisher | None = None
_misconfigured = False
_inherited: list[_Publisher | None] = []


def _get() -> _Publisher | None:
    """This process's publisher, made at the first call. None if XMPP is off or set up wrongly."""
    global _publisher, _misconfigured
    with _lock:
        if _publisher is None and not _misconfigured:
            try:
                if settings := read_settings("backend"):
                    _publisher = _Publisher(settings)
            except SettingsError as error:
                _misconfigured = True
                logger.error("No hints will be sent: %s", error)
        return _publisher


def _forget_the_parent() -> None:
    """After a fork, make the child open a connection of its own."""
    global _lock, _publisher
    # Kept from the garbage collector, which would close a connection that the parent still uses.
    _inherited.append(_publisher)
    _lock, _publisher = threading.Lock(), None


os.register_at_fork(after_in_child=_forget_the_parent)
atexit.register(close)
