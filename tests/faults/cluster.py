"""An installation as an operator would run it, under a process manager that restarts what exits."""

import contextlib
import os
import secrets
import signal
import time
from pathlib import Path

import django
import psutil
from django.core.management import call_command
from django.db import InterfaceError, OperationalError, connection

from handlers.supervisor import Supervisor, python
from tests.faults import witness
from tests.faults.proxy import Proxy
from tests.faults.services import Services
from tests.support import servers
from tests.support.waiting import wait_for

HERE = Path(__file__).parent
CHECKOUT = HERE.parents[1]
WEBS = ("web-0", "web-1")
WORKERS = ("worker-0", "worker-1")
SKEWED = WORKERS[-1]

LEASE_SECONDS = 3
ACTION_SECONDS = LEASE_SECONDS / 3
"""The limit on an action, which so short a lease sets."""
ROUND_SECONDS = 2
ROUNDS = 2
CLOSE_AFTER_SECONDS = 2
SETTINGS = {
    "USHER_LEASE_SECONDS": LEASE_SECONDS,
    "USHER_BATCH_SIZE": 20,
    "INTERVAL_TIME_BD_REQ": 2,
    "DEFERRED_TICKET_RECHECK_SECONDS": 1,
    "SERVICE_REQUEST_ROUND_SECONDS": ROUND_SECONDS,
    "SERVICE_REQUEST_MAX_ROUNDS": ROUNDS,
    "SERVICE_REQUEST_DECLINED_RECHECK_SECONDS": 1,
    "SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS": CLOSE_AFTER_SECONDS,
}


def query(statement, *parameters):
    """Its rows, as soon as PostgreSQL is there to give them."""

    def attempt():
        try:
            with connection.cursor() as cursor:
                cursor.execute(statement, parameters or None)
                return [cursor.fetchall()]
        except (OperationalError, InterfaceError):
            connection.close()

    return wait_for(attempt, timeout=60)[0]


def send_signal(process, number):
    with contextlib.suppress(psutil.NoSuchProcess):
        process.send_signal(number)


@contextlib.contextmanager
def frozen(*processes):
    for process in processes:
        send_signal(process, signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            send_signal(process, signal.SIGCONT)


class Postgres(servers.Postgres):
    def prepare(self):
        """Among namespaces, the servers' own address is not 127.0.0.1."""
        super().prepare()
        with (self.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write(f"host all all {servers.HOST}/32 scram-sha-256\n")


class Cluster:
    def __init__(self, stack, logs, without, network):
        """`stack` takes it all down again. `network` has the workers' namespaces, if any."""
        self.logs, self.network = logs, network
        self.postgres = stack.enter_context(Postgres())
        self.redis = stack.enter_context(servers.Redis())
        self.prosody = stack.enter_context(servers.Prosody(tls=True))
        self.ports = {name: servers.free_port() for name in WEBS}
        self.proxy = stack.enter_context(Proxy(list(self.ports.values()), self.pool_process_at))
        self.services = Services(stack)
        for name in [name for name in os.environ if name.startswith(("USHER_", "SERVICE_"))]:
            del os.environ[name]
        os.environ |= {name: str(value) for name, value in SETTINGS.items()} | {
            "DJANGO_SETTINGS_MODULE": "tests.faults.settings",
            "DATABASE_URL": self.postgres.create_database("faults"),
            "USHER_SECRET_KEY": secrets.token_urlsafe(50),
            "USHER_ALLOWED_HOSTS": servers.HOST,
            "FAULTS_WITHOUT": without or "",
        }
        self.token, self._key = _install()
        self.orphans = []
        """What killed processes left behind. Each should end by itself."""
        self.stops = []
        """For each process that a fault stopped: its id, how, and when."""
        self.outages = []
        """When each fault of a web process or of PostgreSQL began and ended."""
        self.manager = Supervisor()
        stack.callback(self._kill_all)
        self._clock = logs / "clock"
        self._clock.write_text("0")
        for name, port in self.ports.items():
            self._start_web(name, port)
        for number, name in enumerate(WORKERS):
            self._start_worker(name, network.enter(number) if network else [])

    def top(self, name):
        """gunicorn's master, or a worker's listener."""
        return wait_for(lambda: self.family(name, 0), timeout=60)[0]

    def family(self, name, generation):
        """Of a worker, the listener is generation 0, the Celery process 1 and the pool 2."""
        try:
            processes = [psutil.Process(self.manager.children[name].pid)]
            for _ in range(generation):
                processes = [child for each in processes for child in each.children()]
            return [each for each in processes if each.status() != psutil.STATUS_ZOMBIE]
        except psutil.NoSuchProcess:
            return []

    def pool_process_at(self, peer):
        """The worker and the process that own the other end of one of the proxy's connections."""
        port = f":{peer[1]:04X}"
        for name in WORKERS:
            for process in self.family(name, 2):
                # Not psutil's connections, which are those of our own namespace.
                proc = Path(f"/proc/{process.pid}")
                with contextlib.suppress(OSError):
                    rows = map(str.split, (proc / "net/tcp").read_text().splitlines())
                    sockets = {f"socket:[{row[9]}]" for row in rows if row[1].endswith(port)}
                    if any(os.readlink(fd) in sockets for fd in (proc / "fd").iterdir()):
                        return name, process
        return None, None

    def kill(self, process):
        with contextlib.suppress(psutil.NoSuchProcess):
            self.orphans += process.children(recursive=True)
            # Only children count: a pool dies with its Celery process, but outlives its listener.
            self.note_stop("killed", process, *process.children())
            process.kill()

    def note_stop(self, how, *processes):
        self.stops += [(process.pid, how, time.time()) for process in processes]

    @contextlib.contextmanager
    def outage(self):
        began = time.time()
        yield
        self.outages.append((began, time.time()))

    def write_call_logs(self):
        """Put what the audit of calls goes by beside the processes' logs."""
        for name, entries in {
            "services": self.services.requests,
            "proxy": self.proxy.of_payments,
            "faults": [*self.stops, *self.outages, *self.proxy.callers.items()],
        }.items():
            (self.logs / f"{name}.log").write_text("".join(f"{each}\n" for each in entries))

    def set_clock(self, offset):
        """Of the worker `SKEWED`, in seconds from the true time."""
        new = self._clock.with_suffix(".new")
        new.write_text(str(offset))
        new.replace(self._clock)
        for generation in range(3):
            for process in self.family(SKEWED, generation):
                send_signal(process, signal.SIGURG)

    def _start_web(self, name, port):
        options = ("-c", "python:backend.gunicorn", "--workers=1", f"--bind={servers.HOST}:{port}")
        self._start(name, python("gunicorn", *options), {"PGAPPNAME": name})

    def _start_worker(self, name, prefix):
        environment = self.services.environment | {
            "USHER_URL": f"http://{servers.HOST}:{self.proxy.server_port}",
            "USHER_HANDLER_KEY": self._key,
            "USHER_BROKER_URL": self.redis.url,
            "DATABASE_URL": "",
        }
        if name == SKEWED:
            path = os.pathsep.join(map(str, (HERE / "skew", CHECKOUT)))
            environment |= {"PYTHONPATH": path, "FAULTS_CLOCK": str(self._clock)}
        self._start(name, [*prefix, *python("handlers.worker", "--concurrency=2")], environment)

    def _start(self, name, command, environment):
        logged = ["sh", "-c", 'exec "$@" >>"$0" 2>&1', str(self.logs / f"{name}.log"), *command]
        shared = os.environ | self.prosody.env | {"PYTHONPATH": str(CHECKOUT)}
        self.manager.start(name, logged, shared | environment)

    def _kill_all(self):
        names = self.manager.children
        processes = [each for name in names for n in range(3) for each in self.family(name, n)]
        for process in processes + self.orphans:
            send_signal(process, signal.SIGKILL)
        self.manager.stop()


def _install():
    """Returns the application's token and the workers' key."""
    django.setup()
    from backend.dev import accounts
    from tests.faults.models import Chore
    from tests.faults.ticket_types import CHORE_HANDLER, HANDLER
    from tests.support.publishing import publish

    call_command("migrate", verbosity=0)
    with connection.schema_editor() as editor:
        editor.create_model(Chore)
    publish(HANDLER, "payment")
    publish(CHORE_HANDLER, "chore")
    with connection.cursor() as cursor:
        cursor.execute(witness.SCHEMA)
    return accounts.ensure_token(), accounts.ensure_handler_key("")
