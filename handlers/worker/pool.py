"""The Celery process and its pool. `usher-worker` starts and supervises it."""

import asyncio
import contextlib
import gc
import logging
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import msgspec
from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from handlers import wire
from handlers.worker import logs
from handlers.worker.api import ApiError, HandlerApi
from handlers.worker.batch import Runner
from handlers.worker.broker import DRAIN, Broker
from handlers.worker.http import HttpTransport
from handlers.worker.settings import POOL_SETTINGS, WorkerSettings

logger = logging.getLogger("usher.worker")

BUSY_PAUSE_SECONDS = 0.05


class Drainer:
    """The task's work. Its loop and its HTTP session are made in each process, after the fork."""

    def __init__(self, broker: Broker, runner: Runner, on_drained: Callable[[str], None]) -> None:
        self._broker, self._runner, self._on_drained = broker, runner, on_drained

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        return asyncio.new_event_loop()

    def drain(self, queue: str, task: str) -> None:
        worked = False

        def on_claim(claim: wire.Claim) -> None:
            nonlocal worked
            worked = bool(claim.tickets)
            if claim.more:
                if not worked:
                    time.sleep(BUSY_PAUSE_SECONDS)
                # Before the passes, so that a free process starts on the next batch meanwhile.
                with _surviving_the_broker():
                    self._broker.wake(queue)

        with _surviving_the_broker():
            self._broker.begin(queue, task)
        try:
            self._loop.run_until_complete(self._runner.run_batch(queue, on_claim))
        except ApiError as error:
            logger.warning("%s: the claim failed (%s)", logs.one_line(queue), logs.one_line(error))
        if worked:
            self._on_drained(queue)


@contextlib.contextmanager
def _surviving_the_broker() -> Iterator[None]:
    """The batch in hand needs no broker, and the listener finds whatever stays due."""
    try:
        yield
    except Exception as error:
        logger.warning("The broker failed (%s)", logs.one_line(error))


def main() -> None:
    settings = msgspec.json.decode(os.environ.pop(POOL_SETTINGS), type=WorkerSettings)
    listener = int(sys.argv[1])
    logs.configure(settings.log_level)
    # While anyone listens to this signal, Celery leaves logging alone.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Both tell of Celery options that `usher-worker` does not have.
    warnings.filterwarnings("ignore", "You're running the worker with superuser", SecurityWarning)
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)

    def tell_listener(queue: str) -> None:
        with contextlib.suppress(OSError):  # It is gone, or has plenty to read already.
            os.write(listener, f"{queue}\n".encode())

    broker = Broker(settings)
    api = HandlerApi(HttpTransport(settings.url, settings.key))
    drainer = Drainer(broker, Runner(api, settings.name), tell_listener)

    @broker.app.task(name=DRAIN, bind=True, shared=False)
    def drain(task: Any, queue: str) -> None:
        drainer.drain(queue, task.request.id)

    # The task is a closure, and the pipe to the listener is inherited: both need a real fork.
    broker.app.conf.worker_pool_start_method = "fork"
    worker = broker.app.Worker(
        pool_cls="prefork",
        concurrency=settings.concurrency,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        redirect_stdouts=False,
        quiet=True,
    )
    gc.freeze()  # The collector would touch, and so copy, every page that the pool shares.
    worker.start()
    sys.exit(worker.exitcode)


if __name__ == "__main__":
    main()
