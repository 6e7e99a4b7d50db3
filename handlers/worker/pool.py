"""The Celery process and its pool. `usher-worker` starts and supervises it."""

import contextlib
import gc
import logging
import os
import sys
import warnings
from typing import Any

import billiard.pool
import celery.apps.worker
import msgspec
from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from handlers import tracing
from handlers.outside import functions
from handlers.worker import logs
from handlers.worker.api import HandlerApi
from handlers.worker.batch import Runner
from handlers.worker.broker import DRAIN, Broker
from handlers.worker.drainer import Drainer
from handlers.worker.http import HttpTransport
from handlers.worker.settings import POOL_SETTINGS, WorkerSettings


def main() -> None:
    settings = msgspec.json.decode(os.environ.pop(POOL_SETTINGS), type=WorkerSettings)
    listener = int(sys.argv[1])
    logs.configure(settings.log_level)
    tracing.start("usher-worker")
    # While anyone listens to this signal, Celery leaves logging alone.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # It would print "Warm shutdown" past the log, and so not as JSON.
    celery.apps.worker.safe_say = lambda text, *_: logging.getLogger("usher.worker").info(text)
    # It tells of a Celery option that `usher-worker` does not have.
    warnings.filterwarnings("ignore", "You're running the worker with superuser", SecurityWarning)

    # A process that leaves waits 30 s for Celery to count its results, which Celery stops doing
    # as it shuts down. Our tasks have no result.
    billiard.pool.Worker._ensure_messages_consumed = lambda self, completed: True
    functions.import_modules()  # Before the fork, so that the pool shares them.

    def tell_listener(queue: str) -> None:
        with contextlib.suppress(OSError):  # It is gone, or has plenty to read already.
            os.write(listener, f"{queue}\n".encode())

    broker = Broker(settings)
    api = HandlerApi(HttpTransport(settings.url, settings.key))
    drainer = Drainer(broker, Runner(api, settings.name), tell_listener)

    signals.worker_process_shutdown.connect(lambda **_: drainer.finish(), weak=False)
    signals.worker_process_shutdown.connect(lambda **_: tracing.flush(), weak=False)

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
    # These too tell of Celery's options. Making the worker turns them on, so this comes after.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    gc.freeze()  # The collector would touch, and so copy, every page that the pool shares.
    worker.start()
    sys.exit(worker.exitcode)


if __name__ == "__main__":
    main()
