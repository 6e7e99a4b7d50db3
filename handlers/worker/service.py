"""The worker's first process, which runs the listener and keeps the Celery process running."""

import asyncio
import logging
import os
import signal
import tempfile
from collections.abc import Callable

import msgspec

from handlers.outside import functions
from handlers.outside.errors import NotTried
from handlers.outside.settings import check_limits
from handlers.supervisor import Supervisor, python
from handlers.worker.settings import POOL_SETTINGS, WorkerSettings
from handlers.xmpp.settings import SettingsError, XmppSettings

logger = logging.getLogger("usher.worker")

GRACE_SECONDS = 30
"""How long the batches in hand have to end, after a signal to stop."""


def serve(settings: WorkerSettings, xmpp: XmppSettings | None) -> None:
    """Run a worker until SIGINT or SIGTERM. A wrong setting raises `SettingsError`."""
    if folder := settings.broker_folder:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise SettingsError(f"USHER_BROKER_URL: cannot write in {folder}: {error}") from None
    try:
        # A broken module must stop the worker now, or the Celery process would restart for ever.
        functions.import_modules()
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise SettingsError(f"{functions.MODULES}: a module cannot be imported. {cause}") from None
    try:
        check_limits()
    except NotTried as error:
        raise SettingsError(error.detail) from None
    # CELERY_* variables are meant for some other app, and Celery prefers them to our configuration.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    # After each batch, a pool process writes the name of its queue to this pipe.
    drains, drains_in = os.pipe()
    os.set_blocking(drains_in, False)
    with Supervisor(GRACE_SECONDS) as supervisor:
        supervisor.start(
            "celery",
            python("handlers.worker.pool", str(drains_in)),
            env={**os.environ, POOL_SETTINGS: msgspec.json.encode(settings).decode()},
            pass_fds=[drains_in],
        )
        asyncio.run(_listen(settings, xmpp, supervisor, drains))


async def _listen(
    settings: WorkerSettings, xmpp: XmppSettings | None, supervisor: Supervisor, drains: int
) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    # These are slow to import, and the Celery process is starting meanwhile.
    from handlers.worker.api import HandlerApi
    from handlers.worker.broker import Broker
    from handlers.worker.http import HttpTransport
    from handlers.worker.listener import Listener
    from handlers.xmpp.client import Connection

    broker = Broker(settings)
    transport = HttpTransport(settings.url, settings.key)
    listener = Listener(settings, HandlerApi(transport), broker.wake)
    jobs = [
        stopping.wait(),
        listener.run(),
        _supervise(supervisor, listener.reconcile_now),
        _read_lines(drains, listener.on_drained),
    ]
    if xmpp:
        jobs.append(Connection(xmpp, listener.reconcile_now, listener.on_hint).run())
    else:
        logger.warning(
            "USHER_XMPP_HOST is not set, so new tickets wait up to %g s", settings.interval
        )
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in ended:
            task.result()
        logger.info("Stopping")
    finally:
        for task in tasks:
            task.cancel()
        await listener.leave()
        await transport.close()
        supervisor.stop()  # While our handlers are in place, a second signal cannot cut it short.


async def _supervise(supervisor: Supervisor, on_restart: Callable[[], None]) -> None:
    while True:
        await asyncio.sleep(0.5)
        if supervisor.check():
            on_restart()


async def _read_lines(pipe: int, on_line: Callable[[str], None]) -> None:
    reader = asyncio.StreamReader()
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(pipe, "rb")
    )
    try:
        async for line in reader:
            on_line(line.decode().rstrip("\n"))
    finally:
        transport.close()
