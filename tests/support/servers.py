"""Real PostgreSQL, Redis and Prosody, each on a free loopback port and in a folder of its own.

    with Postgres(fsync=True) as postgres:
        postgres.kill()
        postgres.start()  # on the same port, with the same data

Nothing here needs pytest or root.
"""

import contextlib
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis
from psycopg import sql

from tests.support.waiting import wait_for

HOST = "127.0.0.1"


class NotInstalled(Exception):
    """A program that a test needs is not on this machine."""


def find_program(*names, folders=()):
    path = os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])
    for name in names:
        if found := shutil.which(name, path=path):
            return Path(found)
    raise NotInstalled(f"{' or '.join(names)} is not installed")


# Systems give out ports from 32768 up to whoever asks for any, even while a server is down.
_PORTS = range(20_000, 32_000)
_reservations = []


def free_port():
    """A port that stays free until its server starts, and while that restarts.

    The UDP port of the same number is held meanwhile, which keeps other test processes away.
    """
    while True:
        port, reservation = secrets.choice(_PORTS), socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind((HOST, port))
            socket.create_server((HOST, port)).close()
        except OSError:
            reservation.close()
            continue
        _reservations.append(reservation)
        if len(_reservations) > 100:
            _reservations.pop(0).close()
        return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class Server:
    """A server keeps its port and its data from one start to the next, until `close`."""

    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL

    def __init__(self, program):
        self.program = program
        self.port = free_port()
        self.process = None
        self.folder = Path(tempfile.mkdtemp(prefix=f"usher-{program.name}-"))
        self.log = self.folder / "server.log"
        self._as_user = {}
        if os.geteuid() == 0:
            # PostgreSQL and Prosody refuse to run as root.
            nobody = pwd.getpwnam("nobody")
            self._as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)

    def command(self):
        raise NotImplementedError

    def prepare(self):
        """Fill the folder, before the first start."""

    def is_ready(self):
        return is_listening(self.port)

    def start(self):
        if not self.log.exists():
            self.prepare()
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._as_user,
            )
        wait_for(lambda: self.process.poll() is not None or self.is_ready(), timeout=60)
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.program.name} did not start:\n{self.log.read_text()}")

    def stop(self):
        self._end(self.stop_signal)

    def kill(self):
        """End it as a crash would, with no time to save anything."""
        self._end(self.kill_signal)

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.kill()
        shutil.rmtree(self.folder)

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *exception):
        self.close()

    def _end(self, signal_number):
        if self.process:
            self.process.send_signal(signal_number)
            self.process.wait(timeout=60)

    def _run(self, *command):
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, **self._as_user
        )
        if done.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")

    def _make_certificate(self, openssl, name, address=HOST):
        """Write NAME.key, and NAME.crt, which is self-signed for that name and address."""
        self._run(
            openssl,
            *("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"),
            *("-addext", f"subjectAltName=DNS:{name},IP:{address}"),
            *("-keyout", f"{name}.key", "-out", f"{name}.crt"),
        )

    def _write(self, name, text):
        """Write a file that the server's user can read, whatever the umask."""
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o644)


class Postgres(Server):
    """`settings` are further server parameters, such as `shared_buffers="1GB"`."""

    stop_signal = signal.SIGINT
    # Immediate shutdown: the next start recovers from the log, and no backend is left behind.
    kill_signal = signal.SIGQUIT
    user = "postgres"

    def __init__(self, fsync=False, **settings):
        # Debian keeps the server's programs off the PATH.
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        super().__init__(find_program("postgres", folders=debian).resolve())
        self.password = secrets.token_hex(16)
        self.settings = {
            "listen_addresses": HOST,
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "on" if fsync else "off",
            **settings,
        }

    def url(self, dbname="postgres"):
        return f"postgres://{self.user}:{self.password}@{HOST}:{self.port}/{dbname}"

    def create_database(self, name):
        """Create an empty database, and return its URL."""
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.url(name)

    def prepare(self):
        self._write("password", self.password)
        self._run(
            self.program.with_name("initdb"),
            *("--pgdata=data", f"--username={self.user}", "--pwfile=password"),
            *("--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"),
        )

    def command(self):
        return [self.program, "-D", "data", *(f"--{k}={v}" for k, v in self.settings.items())]

    def is_ready(self):
        try:
            psycopg.connect(self.url(), connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(Server):
    """Without `fsync` it saves nothing, so a restart loses every message.

    With `tls`, an IP address, it also listens at `tls_url`, under a `certificate` for that address.
    """

    def __init__(self, fsync=False, tls=None):
        self.openssl = find_program("openssl") if tls else None
        super().__init__(find_program("redis-server", "valkey-server"))
        self.fsync, self.tls = fsync, tls
        password = secrets.token_hex(16)
        self.url = f"redis://:{password}@{HOST}:{self.port}/0"
        self._tls_options = []
        if tls:
            port, self.certificate = free_port(), self.folder / "localhost.crt"
            self.tls_url = f"rediss://:{password}@{HOST}:{port}/0"
            self._tls_options = [
                *("--tls-port", str(port), "--tls-auth-clients", "no"),
                *("--tls-cert-file", "localhost.crt", "--tls-key-file", "localhost.key"),
            ]

    def prepare(self):
        if self.openssl:
            self._make_certificate(self.openssl, "localhost", self.tls)

    def command(self):
        return [
            self.program,
            *("--bind", HOST, "--port", str(self.port), "--save", ""),
            *("--requirepass", redis.connection.parse_url(self.url)["password"]),
            *("--appendonly", "yes" if self.fsync else "no", "--appendfsync", "always"),
            *self._tls_options,
        ]

    def is_ready(self):
        if not is_listening(self.port):
            return False
        with contextlib.suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False


class Prosody(Server):
    """With `tls` it insists on STARTTLS, under a certificate of its own that `env` names."""

    domain = "localhost"

    def __init__(self, tls=False):
        self.openssl = find_program("openssl") if tls else None
        self.prosodyctl = find_program("prosodyctl")
        super().__init__(find_program("prosody"))
        self.tls = tls
        self.config = self.folder / "prosody.cfg.lua"
        self.env = {"USHER_XMPP_HOST": HOST, "USHER_XMPP_PORT": str(self.port)}
        for role in ("BACKEND", "WORKER"):
            self.env[f"USHER_XMPP_{role}_JID"] = f"{role.lower()}@{self.domain}"
            self.env[f"USHER_XMPP_{role}_PASSWORD"] = secrets.token_hex(16)
        if tls:
            self.env["USHER_XMPP_CA_FILE"] = str(self.folder / f"{self.domain}.crt")
        else:
            self.env["USHER_XMPP_TLS"] = "off"

    def register(self, name, password):
        """Add an account, and return its JID."""
        self._run(self.prosodyctl, "--config", self.config, "register", name, self.domain, password)
        return f"{name}@{self.domain}"

    def prepare(self):
        if self.tls:
            self._make_certificate(self.openssl, self.domain)
        self._write(
            self.config.name,
            f"""
            data_path = "{self.folder}"
            certificates = "{self.folder}"
            log = {{ info = "*console" }}
            interfaces = {{ "{HOST}" }}
            c2s_ports = {{ {self.port} }}
            modules_enabled = {{ "saslauth", "roster", "ping", {'"tls"' if self.tls else ""} }}
            modules_disabled = {{ "s2s", "s2s_auth_certs", "offline" }}
            authentication = "internal_hashed"
            c2s_require_encryption = {str(self.tls).lower()}
            network_settings = {{ nagle = false }}
            VirtualHost "{self.domain}"
            """,
        )
        for role in ("BACKEND", "WORKER"):
            self.register(role.lower(), self.env[f"USHER_XMPP_{role}_PASSWORD"])

    def command(self):
        return [self.program, "--config", self.config, "-F"]
