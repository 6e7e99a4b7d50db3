"""The listener, which turns hints and the backend's schedule into tasks for the pool."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable

from handlers import wire
from handlers.worker.api import ApiError, HandlerApi
from handlers.worker.logs import one_line
from handlers.worker.settings import WorkerSettings
from handlers.worker.timetable import Timetable
from handlers.xmpp.settings import SettingsError

logger = logging.getLogger("usher.worker")

BROKER_PAUSE_SECONDS = 0.5
LEAVING_SECONDS = 2
"""How long a worker that is stopping tries to tell the backend so."""


class Listener:
    """Asks the backend for its schedule, and sends tasks, whenever its `Timetable` says to."""

    def __init__(
        self, settings: WorkerSettings, api: HandlerApi, wake: Callable[[str, bool], None]
    ) -> None:
        """`wake(queue, force)` sends a task. It may block or raise."""
        self._settings, self._api, self._wake = settings, api, wake
        self._timetable = Timetable(settings.interval)
        self._replanned = asyncio.Event()
        self._to_wake: dict[str, bool] = {}
        """The queues whose task is yet to be sent, each with its `force`."""
        self._has_wakes = asyncio.Event()
        self._accepted = False
        """Whether the backend has ever answered this worker with a schedule."""

    def on_hint(self, hint: wire.Hint) -> None:
        if self._settings.queues and hint.queue not in self._settings.queues:
            return
        if self._timetable.hinted(hint, time.monotonic()):
            self._request_wake(hint.queue, force=False)
        self._replanned.set()

    def reconcile_now(self) -> None:
        """Ask for the schedule at once, because hints or tasks may have been lost."""
        self._timetable.ask_by(time.monotonic())
        self._replanned.set()

    def on_drained(self, queue: str) -> None:
        self._timetable.drained(queue, time.monotonic())
        self._replanned.set()

    async def run(self) -> None:
        """Listen until cancelled.

        It raises `SettingsError` if the backend refuses the worker before it has ever accepted it.
        """
        sending = asyncio.create_task(self._send_wakes())
        try:
            await self._reconcile()
        finally:
            sending.cancel()

    async def leave(self) -> None:
        """Tell the backend that this worker is stopping, so that it is not counted as live."""
        if self._accepted:
            with contextlib.suppress(ApiError, TimeoutError):
                await asyncio.wait_for(self._ask(leaving=True), LEAVING_SECONDS)

    async def _ask(self, leaving: bool = False) -> wire.Schedule:
        settings, queues = self._settings, list(self._settings.queues)
        return await self._api.schedule(
            wire.ScheduleRequest(settings.name, queues, settings.interval, leaving, wire.RELEASE)
        )

    async def _reconcile(self) -> None:
        timetable = self._timetable
        trouble = ""
        while True:
            while (wait := timetable.ask_at - time.monotonic()) > 0:
                self._replanned.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(wait):
                        await self._replanned.wait()
            timetable.asking(time.monotonic())
            try:
                schedule = await self._ask()
            except ApiError as error:
                if not self._accepted and error.status in (400, 401, 403, 404):
                    raise SettingsError(self._explain(error)) from None
                if error.code != trouble:
                    url = self._settings.url
                    logger.warning("Waiting for the backend at %s: %s", url, one_line(error))
                trouble = error.code
                timetable.failed(time.monotonic())
                continue
            if trouble or not self._accepted or timetable.served != schedule.queues.keys():
                self._announce(schedule)
            trouble, self._accepted = "", True
            for queue in timetable.answered(schedule, time.monotonic()):
                self._request_wake(queue, force=True)

    def _explain(self, error: ApiError) -> str:
        what = "USHER_HANDLER_KEY" if error.code == "auth" else "this worker"
        return f"The backend at {self._settings.url} refused {what}: {one_line(error.detail)}"

    def _announce(self, schedule: wire.Schedule) -> None:
        served = one_line(", ".join(sorted(schedule.queues))) or "no queue yet"
        logger.info("Worker %s serves %s", self._settings.name, served)
        for queue in self._settings.queues:
            if queue not in schedule.queues:
                logger.warning("%s is not among the key's queues, or has no handler", queue)

    def _request_wake(self, queue: str, force: bool) -> None:
        self._to_wake[queue] = force or self._to_wake.get(queue, False)
        self._has_wakes.set()

    async def _send_wakes(self) -> None:
        failing = False
        while True:
            await self._has_wakes.wait()
            self._has_wakes.clear()
            wakes, self._to_wake = self._to_wake, {}
            try:
                for queue, force in wakes.items():
                    await asyncio.to_thread(self._wake, queue, force)
            except Exception as error:
                # The wakes can be dropped: their queues stay due, and the schedule will say so.
                if not failing:
                    logger.warning("Waiting for the broker: %s", one_line(error))
                failing = True
                await asyncio.sleep(BROKER_PAUSE_SECONDS)
            else:
                if failing:
                    logger.info("The broker is back")
                failing = False
