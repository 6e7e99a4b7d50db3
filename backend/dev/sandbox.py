"""`usher dev` as a child process, on a folder of its own and cut off from the user's data."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from django.core.management import CommandError

from backend.dev.client import Client
from backend.dev.folder import DataFolder, Running
from handlers.supervisor import Supervisor, python

# Longer than `usher dev` may need to stop its own children.
STOP_SECONDS = 60


class Sandbox:
    def __init__(self, path: Path, variables: Mapping[str, str] | None = None) -> None:
        self.folder = DataFolder(path / "data")
        self.log = path / "dev.log"
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("USHER_")
            and name not in ("DATABASE_URL", "DJANGO_SETTINGS_MODULE")
        }
        self.env |= {"USHER_DATA_DIR": str(self.folder.path), **(variables or {})}

    @contextmanager
    def run(self, *options: str) -> Iterator[Client]:
        """Enter when it is ready; stop it on the way out."""
        self.log.touch(mode=0o600)
        self.folder.dev_json.unlink(missing_ok=True)
        command = python("backend.cli", "dev", "--port=0", f"--log={self.log}", *options)
        with Supervisor(grace=STOP_SECONDS) as supervisor:
            self.process = supervisor.start("dev", command, self.env)
            while not (running := self.folder.read_running()):
                if not self.process.running:
                    raise CommandError(f"`usher dev` did not start:\n{self.log.read_text()}")
                time.sleep(0.05)
            yield Client(running.url, running.token)

    @property
    def running(self) -> Running:
        if running := self.folder.read_running():
            return running
        raise CommandError("`usher dev` is not running.")
