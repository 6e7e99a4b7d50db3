"""Processes of release 0.1.0 and of this one, behind one address.

The release's code is taken from git's history, and runs on the libraries that are installed now.
"""

import http.client
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.db import connections

from backend.dev.sandbox import Sandbox
from handlers.supervisor import python
from tests.support.servers import HOST
from tests.system.production import stop
from tests.system.support import CHECKOUT
from tickets.engine import keys

COMMIT = "7ba72a4"
PACKAGES = ("backend", "blocks", "codegen", "handlers", "tickets")


def git(*arguments):
    return subprocess.check_output(["git", "-C", CHECKOUT, *arguments])


def extract(folder):
    """Put the release's packages in a folder. Only a copy that has no history may skip this."""
    if not (CHECKOUT / ".git").exists() or int(git("rev-list", "--count", "HEAD")) == 1:
        pytest.skip("This copy has no git history, from which to take release 0.1.0.")
    if git("rev-parse", "--is-shallow-repository").strip() == b"true":
        pytest.skip("This clone is shallow. `git fetch --unshallow` brings release 0.1.0.")
    subprocess.run(["tar", "-x", "-C", folder], input=git("archive", COMMIT, *PACKAGES), check=True)
    return folder


class _Server(ThreadingMixIn, WSGIServer):
    request_queue_size = 128


class _Quiet(WSGIRequestHandler):
    def log_message(self, *arguments):
        pass


class Fleet(ExitStack):
    """This process is the new web, so it has the test's ticket types and its clock.

    It passes a request on to the old web if `goes_to_old(route)` says so.
    """

    def __init__(self, old_code, folder, database):
        super().__init__()
        self.folder, self.log, self.database = folder, folder / "all.log", database
        self.log.touch()
        self.old_code = {"PYTHONPATH": str(old_code)}
        self.goes_to_old = lambda route: False
        self._new_web = WSGIHandler()
        server = self.enter_context(make_server(HOST, 0, self._answer, _Server, _Quiet))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.callback(server.shutdown)
        self.url = f"http://{HOST}:{server.server_port}"

    def start_worker(self, name, *, old, **variables):
        """A whole worker, with its listener and a broker of its own. It asks often for work."""
        key, secret = keys.create_key(name)
        keys.grant_everything(key)
        variables |= {
            "USHER_URL": self.url,
            "USHER_HANDLER_KEY": secret,
            "USHER_BROKER_URL": f"filesystem://{self.folder / name}",
            "USHER_WORKER_NAME": name,
            "INTERVAL_TIME_BD_REQ": "0.2",
        }
        command = python("handlers.worker", "--concurrency=1")
        return self._start(command, variables | (self.old_code if old else {}), signal.SIGTERM)

    def start_old_web(self):
        listening = self.enter_context(socket.create_server((HOST, 0)))
        self._old_port, descriptor = listening.getsockname()[1], listening.fileno()
        variables = {"DATABASE_URL": self.database, "USHER_SECRET_KEY": "for this test alone"}
        variables["USHER_EXAMPLES"] = "true"
        command = python("backend.dev.web", str(descriptor))
        self._start(command, variables | self.old_code, signal.SIGINT, [descriptor])

    def _start(self, command, variables, ends_on, descriptors=()):
        env = Sandbox(self.folder, variables).env
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                command, env=env, cwd=self.folder, stdout=log, stderr=log, pass_fds=descriptors
            )
        self.callback(stop, process, ends_on)
        return process

    def _answer(self, environ, start_response):
        path = environ["PATH_INFO"]
        if not self.goes_to_old(path.removeprefix("/api/v1/handler/").partition("/")[0]):
            try:
                return self._new_web(environ, start_response)
            finally:
                connections.close_all()
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        headers = {"Authorization": environ["HTTP_AUTHORIZATION"]}
        old_web = http.client.HTTPConnection(HOST, self._old_port, timeout=90)
        old_web.request(environ["REQUEST_METHOD"], path, body, headers)
        response = old_web.getresponse()
        start_response(f"{response.status} {response.reason}", [])
        content = response.read()
        old_web.close()
        return [content]
