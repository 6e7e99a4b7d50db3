"""Stand-ins for other people's services: real servers on loopback, in a thread of their caller."""

import asyncio
import socket
import threading
from collections.abc import Coroutine
from typing import Any, Self, TypeVar

from aiohttp import web

from backend.dev.client import Client

HOST = "127.0.0.1"
T = TypeVar("T")


class StandIn:
    """It serves between `__enter__` and `__exit__`. This one, the base, serves nothing."""

    api: Client
    """Its way to send events to Usher. It is set once Usher has an address."""

    def variables(self) -> dict[str, str]:
        """What tells a worker where it is."""
        return {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class HttpStandIn(StandIn):
    """Its routes run on one event loop, so they call `api` through `asyncio.to_thread`."""

    port = 0

    def routes(self) -> list[web.RouteDef]:
        raise NotImplementedError

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.come_up()
        return self

    def __exit__(self, *exception: object) -> None:
        self._run(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def come_up(self) -> None:
        """Listen, on the same port as before."""
        listener = socket.create_server((HOST, self.port))
        self.port = listener.getsockname()[1]
        self._run(self._listen(listener))

    def go_down(self) -> None:
        """Refuse connections until `come_up`."""
        self._run(self._runner.cleanup())

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _listen(self, listener: socket.socket) -> None:
        app = web.Application()
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    async def _close(self) -> None:
        await self._runner.cleanup()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
