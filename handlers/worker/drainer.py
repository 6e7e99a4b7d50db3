"""The work of the task "drain this queue", in one process of the pool.

Batches run on the process's event loop, which has a thread of its own. A task waits for its batch
only until that makes an outside call. The batch then goes on in the background and the process
takes the next task, so a service that hangs holds coroutines, and never a process.
"""

import asyncio
import concurrent.futures
import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from queue import SimpleQueue

from handlers import wire
from handlers.worker.api import ApiError
from handlers.worker.batch import Runner
from handlers.worker.broker import Broker
from handlers.worker.logs import one_line

logger = logging.getLogger("usher.worker")

BUSY_PAUSE_SECONDS = 0.05
"""The wait before a queue is tried again, when tickets are due and a claim got none of them."""
MAX_BACKGROUND_PASSES = 200
"""With so many passes of one queue in the background, a process claims no more of it.

They would only wait in line for a call while their leases ran out.
"""
SMALLEST_CLAIM = 100
"""Claiming only what has just become free would cut a backlog into ever smaller batches."""


class Drainer:
    """Runs the tasks of one pool process, and calls `on_drained(queue)` after each batch."""

    def __init__(self, broker: Broker, runner: Runner, on_drained: Callable[[str], None]) -> None:
        self._broker, self._runner, self._on_drained = broker, runner, on_drained
        self._batches: list[concurrent.futures.Future[None]] = []
        self._turned_away: set[str] = set()
        """Queues whose task met `MAX_BACKGROUND_PASSES`. The end of a batch sends it again."""

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        """The event loop on which this process's batches run, started at its first task."""
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, name="passes", daemon=True).start()
        return loop

    def drain(self, queue: str, task: str) -> None:
        """Run one batch of a queue. Return when it ends, or makes its first outside call."""
        with _surviving_the_broker():
            self._broker.begin(queue, task)
        # The batch puts here its claim, if it makes one, and then None when this task may end.
        news: SimpleQueue[wire.Claim | None] = SimpleQueue()
        batch = asyncio.run_coroutine_threadsafe(self._run(queue, news.put), self._loop)
        self._batches = [each for each in self._batches if not each.done()] + [batch]
        while claim := news.get():
            if claim.more:
                if not claim.tickets:
                    time.sleep(BUSY_PAUSE_SECONDS)
                # Sent while the passes run, so that a free process starts on the next batch.
                self._wake(queue)

    def finish(self) -> None:
        """Wait for the batches in the background. Each ends within its lease."""
        if not all(batch.done() for batch in self._batches):
            logger.info("Waiting for outside calls to end")
            concurrent.futures.wait(self._batches)

    async def _run(self, queue: str, tell_task: Callable[[wire.Claim | None], None]) -> None:
        """Run a batch on the event loop. `tell_task` gets its claim, and None once `drain` may
        return.
        """
        worked = False

        def on_claim(claim: wire.Claim) -> None:
            nonlocal worked
            worked = bool(claim.tickets)
            tell_task(claim)

        try:
            running = self._runner.running[queue]
            room = MAX_BACKGROUND_PASSES - running if running else wire.MAX_BATCH
            if room > 0:
                limit = max(room, SMALLEST_CLAIM)
                await self._runner.run_batch(queue, on_claim, lambda: tell_task(None), limit)
            elif queue not in self._turned_away:
                self._turned_away.add(queue)
                # Another process may have room. Only once, or full ones would pass it round.
                await asyncio.to_thread(self._wake, queue)
        except ApiError as error:
            logger.warning("%s: the claim failed (%s)", one_line(queue), one_line(error))
        except Exception:
            logger.exception("%s: the batch failed", one_line(queue))
        finally:
            if worked:
                self._on_drained(queue)
            tell_task(None)
        if worked and queue in self._turned_away:
            self._turned_away.remove(queue)
            await asyncio.to_thread(self._wake, queue)

    def _wake(self, queue: str) -> None:
        with _surviving_the_broker():
            self._broker.wake(queue)


@contextlib.contextmanager
def _surviving_the_broker() -> Iterator[None]:
    """Log a failure of the broker, and go on.

    The batch in hand needs no broker, and the listener finds whatever stays due.
    """
    try:
        yield
    except Exception as error:
        logger.warning("The broker failed (%s)", one_line(error))
