import asyncio
import secrets
import sys
import threading
from pathlib import Path

from handlers.supervisor import python
from handlers.xmpp.client import Connection
from handlers.xmpp.settings import read_settings
from tests.support.servers import HOST, Server
from tests.support.waiting import wait_for


class Router(Server):
    """Our own XMPP server, in the shape of the others."""

    def __init__(self):
        super().__init__(Path(sys.executable))
        self._as_user = {}
        self.env = {
            "USHER_XMPP_HOST": HOST,
            "USHER_XMPP_PORT": str(self.port),
            "USHER_XMPP_TLS": "off",
        }
        for role in ("BACKEND", "WORKER"):
            self.env[f"USHER_XMPP_{role}_JID"] = f"{role.lower()}@localhost"
            self.env[f"USHER_XMPP_{role}_PASSWORD"] = secrets.token_hex(16)

    def command(self):
        settings = [f"{name}={value}" for name, value in self.env.items()]
        return ["env", *settings, *python("backend.dev.router")]


class Ear:
    """A worker's connection, on a thread, that keeps what it hears."""

    def __init__(self, env):
        self.hints = []
        self.logins = 0
        self.connection = Connection(read_settings("worker", env), self._count, self.hints.append)
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def _count(self):
        self.logins += 1

    def _run(self):
        async def listen():
            task = asyncio.create_task(self.connection.run())
            await self._stop.wait()
            task.cancel()

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(listen())

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def wait_until_online(self):
        wait_for(lambda: self.logins or self.connection.problem)
        assert self.connection.problem == ""

    def send_raw(self, xml):
        self._loop.call_soon_threadsafe(self.connection._online.send_raw, xml)

    def queues(self):
        return [hint.queue for hint in self.hints]
