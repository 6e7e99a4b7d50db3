"""What `usher dev` runs: an XMPP router, the web and a worker, under one supervisor."""

import os
import socket
import time
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from django.core.management import CommandError, call_command
from django.db import connections
from django.utils import timezone

from backend.dev import accounts, people, wiring
from backend.dev.folder import DataFolder, Running, Shared, installation
from handlers.supervisor import Supervisor, python
from tickets.models import Worker

START_SECONDS = 120
TICK_SECONDS = 0.1


class Stack:
    def __init__(self, folder: DataFolder, listener: socket.socket, supervisor: Supervisor) -> None:
        """Migrate, and make the accounts and secrets that are missing."""
        self._folder, self._listener, self._supervisor = folder, listener, supervisor
        self._port = listener.getsockname()[1]
        self._own_xmpp = wiring.own_xmpp()
        self._started_at = timezone.now()

        folder.ensure_secret_key()
        call_command("migrate", verbosity=0, interactive=False)
        self._kept = kept = folder.read_kept()
        kept.handler_key = accounts.ensure_handler_key(kept.handler_key)
        kept.token = accounts.ensure_token(kept.token)
        cast = people.ensure_people(kept)
        kept.people |= cast
        # The same port if it can be, for the sake of workers that were started by hand.
        kept.xmpp_port = wiring.free_port(kept.xmpp_port)
        folder.write_kept(kept)
        self.running = Running(
            url=f"http://{wiring.HOST}:{self._port}",
            admin=accounts.ensure_admin(kept.admin_password),
            token=kept.token,
            handler_key=kept.handler_key,
            pids={},
            people=cast,
        )

    def start(self, *, worker: bool, services: dict[str, str]) -> None:
        """`services` are a worker's variables for the stand-ins. The user's own come first."""
        xmpp = self._own_xmpp or wiring.embedded_xmpp(self._kept)
        for_worker = xmpp | wiring.worker_variables(
            self.running.url, self.running.handler_key, self._folder
        )
        for_worker |= {name: os.environ.get(name) or value for name, value in services.items()}
        self._folder.write_worker_env(wiring.without_backend_secrets(for_worker))
        for_backend = wiring.backend_variables(self.running.url)
        self._folder.write_shared(Shared(installation(), for_worker | for_backend))

        env = {**os.environ, **xmpp, **for_backend, "PYTHONUNBUFFERED": "1"}
        if not self._own_xmpp:
            self._supervisor.start("xmpp", python("backend.dev.router"), env)
        descriptor = self._listener.fileno()
        self._supervisor.start("web", python("backend.dev.web", str(descriptor)), env, [descriptor])
        if worker:
            worker_env = wiring.without_backend_secrets(env | for_worker)
            self._supervisor.start("worker", python("handlers.worker"), worker_env)

    def wait_until_ready(self, stopping: Callable[[], bool]) -> None:
        probes = {
            "xmpp": self._router_listens,
            "web": self._web_answers,
            "worker": self._worker_beats,
        }
        deadline = time.monotonic() + START_SECONDS
        for name in self._supervisor.children:
            while not stopping() and not probes[name]():
                self._refuse_dead_children()
                if time.monotonic() > deadline:
                    raise CommandError(f"The {name} process was not ready in {START_SECONDS} s.")
                time.sleep(TICK_SECONDS)

    def announce(self) -> None:
        self.running.pids = self._supervisor.pids()
        self._folder.write_running(self.running)

    def supervise(self, stopping: Callable[[], bool]) -> None:
        connections.close_all()
        while not stopping():
            if self._supervisor.check():
                self.announce()
            time.sleep(TICK_SECONDS)

    def _refuse_dead_children(self) -> None:
        """A child that cannot even start has a wrong setting, which no restart would mend."""
        for name, child in self._supervisor.children.items():
            if not child.running:
                raise CommandError(f"The {name} process did not start. Its message is above.")

    def _router_listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((wiring.HOST, self._kept.xmpp_port)) == 0

    def _worker_beats(self) -> bool:
        return Worker.objects.filter(seen_at__gte=self._started_at).exists()

    def _web_answers(self) -> bool:
        with closing(HTTPConnection(wiring.HOST, self._port, timeout=1)) as connection:
            try:
                connection.request("GET", "/")
                connection.getresponse().read()
            except (OSError, HTTPException):
                return False
        return True
