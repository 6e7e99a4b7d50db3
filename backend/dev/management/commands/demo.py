import signal
import tempfile
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from backend.dev.client import ApiError
from backend.dev.demos import DEFAULT, DEMOS
from backend.dev.demos.story import tell
from backend.dev.sandbox import Sandbox


class Command(BaseCommand):
    help = (
        "Run real orders to each ending in a temporary folder, and say what happened."
        " It exits 0 only if each ended as it should."
    )
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", nargs="?", choices=DEMOS, default=DEFAULT, help="which demo")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        # Unwind as for Ctrl-C, so that the folder is removed.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        demo = DEMOS[name]
        self._say(demo.introduction)
        with tempfile.TemporaryDirectory(prefix="usher-demo-") as path:
            sandbox = Sandbox(Path(path), demo.variables)
            try:
                with sandbox.run("--no-demo") as api:
                    failed = sum(not tell(story, api, self._say) for story in demo.stories)
                problem = f"{failed} of the orders did not end as expected" if failed else ""
            except ApiError as error:
                problem = str(error)
            if problem:
                raise CommandError(f"{problem}. The log:\n{sandbox.log.read_text()}")
        self._say("\nEach order ended as it should. `usher dev` starts an Usher to explore.")

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()
