"""The Celery process and its pool. `usher-worker` starts and supervises the Celery process.

billiard starts the pool's processes in the platform's own way. On Linux it forks them. On macOS,
where a fork is unsafe, it spawns fresh interpreters, which import this module and get a pickle of
the Celery app. So a pool process counts on inheriting nothing: the task is declared at the top
level, and `_start_pool_process` builds the rest from the app's configuration.
"""

import contextlib
import logging
import os
import sys
import warnings
from typing import Any

import celery
import msgspec
from billiard.connection import Connection
from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from handlers import collector, forking, tracing
from handlers.outside import functions
from handlers.outside.calls import Caller
from handlers.worker import celery_internals, logs
from handlers.worker.api import HandlerApi
from handlers.worker.batch import Runner
from handlers.worker.broker import DRAIN, Broker
from handlers.worker.drainer import Drainer
from handlers.worker.http import HttpTransport
from handlers.worker.settings import POOL_SETTINGS, WorkerSettings

START_SECONDS = 60
"""How long a pool process may take to start. A spawned one on a busy machine needs more than
Celery's 4 s, since it imports everything again."""

_drainer: Drainer
"""This pool process's drainer. The Celery process has none."""


def main() -> None:
    """Run the Celery process. Its argument is the descriptor of the pipe to the listener."""
    settings = msgspec.json.decode(os.environ.pop(POOL_SETTINGS), type=WorkerSettings)
    _set_up_process(settings)
    celery_internals.send_printing_to(logging.getLogger("usher.worker"))
    celery_internals.prepare_for_spawning()
    # This warning recommends a Celery option that `usher-worker` does not have.
    warnings.filterwarnings("ignore", "You're running the worker with superuser", SecurityWarning)

    app = Broker(settings).app
    app.conf.update(
        usher_settings=settings,
        # billiard hands the descriptor of a Connection on to each process that it spawns.
        usher_listener_pipe=Connection(int(sys.argv[1]), readable=False),
        worker_proc_alive_timeout=START_SECONDS,
    )
    worker = app.Worker(
        pool_cls="prefork",
        concurrency=settings.concurrency,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        redirect_stdouts=False,
        quiet=True,
    )
    # These warnings are about Celery's options too. Making the worker turns them on again.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    # billiard parses C to tie a process to its parent, and a connection encodes its host's name.
    forking.prepare("cffi.cparser", "encodings.idna")
    worker.start()
    sys.exit(worker.exitcode)


def _set_up_process(settings: WorkerSettings) -> None:
    """Start logging and tracing, and import the operations. After a fork it repeats no work."""
    logs.configure(settings.log_level)
    tracing.start("usher-worker")
    functions.import_modules()


@signals.setup_logging.connect
def _keep_our_logging(**_: Any) -> None:
    """Celery leaves logging alone as long as this signal has a receiver."""


@signals.worker_process_init.connect
def _start_pool_process(**_: Any) -> None:
    global _drainer
    conf = celery.current_app.conf
    settings, pipe = conf.usher_settings, conf.usher_listener_pipe

    def tell_listener(queue: str) -> None:
        with contextlib.suppress(OSError):  # The listener is gone, or has plenty to read already.
            os.write(pipe.fileno(), f"{queue}\n".encode())

    api = HandlerApi(HttpTransport(settings.url, settings.key))
    runner = Runner(api, settings.name, Caller(one_loop=True))
    _drainer = Drainer(Broker(settings), runner, tell_listener)
    signals.worker_process_shutdown.connect(_stop_pool_process)
    celery_internals.exit_without_waiting_for_results()
    collector.suit_batches()
    # Last, since it imports users' code, and Celery would carry on after an exception here.
    _set_up_process(settings)


def _stop_pool_process(**_: Any) -> None:
    _drainer.finish()
    tracing.flush()


@celery.shared_task(name=DRAIN, bind=True)
def _drain(task: Any, queue: str) -> None:
    _drainer.drain(queue, task.request.id)


if __name__ == "__main__":
    main()
