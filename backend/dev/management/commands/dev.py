import os
import signal
import sys
from argparse import ArgumentTypeError
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from backend.dev import people, wiring
from backend.dev.client import Client
from backend.dev.examples import Examples
from backend.dev.folder import DataFolder, Running
from backend.dev.sample_data import add_sample_data
from backend.dev.stack import Stack
from backend.environment import data_dir
from backend.orders.models import Service
from handlers.supervisor import Supervisor
from handlers.worker.service import GRACE_SECONDS

# A worker that is killed before its own grace has run out leaves its Celery processes behind.
STOP_SECONDS = GRACE_SECONDS + 5


class Command(BaseCommand):
    help = "Run the web, an XMPP router and a worker on this machine. Ctrl-C stops them all."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--port",
            type=_port,
            help=f"the web's port; 0 for any (default: {wiring.USUAL_PORT} if it is free)",
        )
        parser.add_argument(
            "--examples",
            action="store_true",
            help="add the example processes, with stand-ins for the services that they use",
        )
        parser.add_argument("--no-demo", action="store_true", help="add no demo data")
        parser.add_argument("--no-worker", action="store_true", help="start no worker")
        parser.add_argument("--log", type=Path, metavar="FILE", help="append all output to FILE")

    def get_check_kwargs(self, options: Any) -> dict[Any, Any]:
        return {"databases": []}  # Django 6.1 would open the database, which may not exist yet.

    def handle(self, *args: Any, **options: Any) -> None:
        stopping = _catch_stop_signals()
        if options["log"]:
            _redirect_output(options["log"])
        folder = DataFolder(data_dir())
        with (
            folder.occupied(),
            wiring.listen(options["port"]) as listener,
            ExitStack() as stand_ins,
            Supervisor(grace=STOP_SECONDS) as supervisor,
        ):
            self._say(f"Starting Usher, with its data in {folder.path}")
            stack = Stack(folder, listener, supervisor)
            api = Client(stack.running.url, stack.running.token)
            examples = Examples(options["examples"], stack.running, stand_ins)
            stack.start(worker=not options["no_worker"], services=examples.variables())
            stack.wait_until_ready(stopping)
            if stopping():
                return
            if not options["no_demo"]:
                if not Service.objects.exists():
                    add_sample_data(api)
                examples.add_samples(folder)
            stack.announce()
            self._welcome(stack.running, folder)
            stack.supervise(stopping)

    def _welcome(self, running: Running, folder: DataFolder) -> None:
        if "worker" in running.pids:
            worker = "logs a line here for each pass"
        else:
            worker = f"none; start one with: . {folder.worker_env} && usher-worker"
        names = ", ".join(people.PREFIX + role for role in running.people)
        inbox = f"  Inbox     {running.url}/inbox/\n  People    {names} (same password)\n"
        self._say(
            "\nUsher is ready. Ctrl-C stops it.\n"
            f"  Admin     {running.url}/admin/\n"
            f"  Editor    {running.url}/editor/\n"
            f"  Username  {running.admin.username}\n"
            f"  Password  {running.admin.password}\n"
            f"{inbox if names else ''}"
            f"  API       {running.url}/api/v1/ (the token is in {folder.dev_json})\n"
            f"  Worker    {worker}\n\n"
        )

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is not a number from 0 to 65535")
    return int(text)


def _catch_stop_signals() -> Callable[[], bool]:
    """Return a function that says whether one has come."""
    caught: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, lambda number, frame: caught.append(number))
    return lambda: bool(caught)


def _redirect_output(path: Path) -> None:
    """By descriptor, so that the children follow. The file will hold the admin's password."""
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(log, stream.fileno())
    os.close(log)
