"""The installation of docs/deployment.md, without nginx and systemd."""

import secrets
import signal
import socket
import subprocess
from contextlib import ExitStack

import psycopg

from backend.dev.client import Client
from backend.dev.sandbox import Sandbox
from handlers.supervisor import python
from tests.support.servers import HOST, Prosody
from tests.support.waiting import wait_for
from tests.system.support import CHECKOUT, USHER, run

DEPLOY = CHECKOUT / "deploy"


class DeployedProsody(Prosody):
    """On deploy/prosody.cfg.lua, with only its port and its paths changed."""

    domain = "usher.example.org"

    def __init__(self):
        super().__init__(tls=True)

    def _write(self, name, text):
        text = (DEPLOY / name).read_text().replace("5222", str(self.port))
        for path in ("/etc/prosody/certs", "/var/lib/prosody", "/run/prosody"):
            text = text.replace(path, str(self.folder))
        super()._write(name, text)

    def check_config(self):
        self._run(self.prosodyctl, "--config", self.config, "check", "config")


class Production(ExitStack):
    """It holds the web's socket, as systemd does. Every process logs to `log`."""

    def __init__(self, folder, database, broker, prosody):
        super().__init__()
        self.folder, self.log, self.database = folder, folder / "all.log", database
        self.socket = self.enter_context(socket.create_server((HOST, 0)))
        self.url = f"http://{HOST}:{self.socket.getsockname()[1]}"
        shared = Sandbox(folder).env | prosody.env
        self.web_env = shared | {
            "DATABASE_URL": database,
            "USHER_SECRET_KEY": secrets.token_hex(32),
        }
        self.worker_env = shared | {"USHER_URL": self.url, "USHER_BROKER_URL": broker.url}

    def grant(self, token, handler_key):
        self.token, self.api = token, Client(self.url, token)
        self.worker_env["USHER_HANDLER_KEY"] = handler_key

    def usher(self, *arguments, **variables):
        return run(USHER, *arguments, env=self.web_env | variables, cwd=self.folder)

    def start_web(self, **variables):
        descriptor = self.socket.fileno()
        command = python("gunicorn", "-c", "python:backend.gunicorn", f"--bind=fd://{descriptor}")
        return self._start(command, self.web_env | variables, [descriptor])

    def start_worker(self, **variables):
        command = [USHER.with_name("usher-worker"), "--concurrency=2"]
        return self._start(command, self.worker_env | variables)

    def _start(self, command, env, descriptors=()):
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                command, env=env, cwd=self.folder, stdout=log, stderr=log, pass_fds=descriptors
            )
        self.callback(stop, process, signal.SIGINT)  # gunicorn then waits for no client.
        return process

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log.read_text(), timeout=90)

    def rows(self, query, *values):
        with psycopg.connect(self.database) as connection:
            return connection.execute(query, values).fetchall()


def stop(process, how=signal.SIGTERM):
    process.send_signal(how)
    return process.wait(60)
