import signal
import tempfile
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from backend.dev import demos
from backend.dev.client import ApiError
from backend.dev.demos.story import Stage, clients, tell
from backend.dev.sandbox import Sandbox


class Command(BaseCommand):
    help = (
        "Run real tickets to each ending in a temporary folder, and say what happened."
        " It exits 0 only if each ended as it should."
    )
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "name", nargs="?", choices=demos.MODULES, default=demos.DEFAULT, help="which demo"
        )

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        # Unwind as for Ctrl-C, so that the folder is removed.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        demo, is_example = demos.load(name), name in demos.OF_EXAMPLES
        self._say(demo.introduction)
        with tempfile.TemporaryDirectory(prefix="usher-demo-") as path, ExitStack() as stack:
            stand_in, variables = demo.stand_in(), dict(demo.variables)
            for each in (stand_in, *demo.borrowed):
                variables |= stack.enter_context(each).variables()
            variables["USHER_EXAMPLES"] = str(is_example)
            told: list[bool] = []
            try:
                for own, stories in groupby(demo.stories, lambda each: each.variables):
                    sandbox = Sandbox(Path(path), variables | own)
                    with sandbox.run("--no-demo") as api:
                        stand_in.api, people = api, clients(sandbox.running)
                        told += (tell(s, Stage(api, stand_in, people), self._say) for s in stories)
                failed = told.count(False)
                problem = f"{failed} of the stories did not end as expected" if failed else ""
            except ApiError as error:
                problem = str(error)
            if problem:
                raise CommandError(f"{problem}. The log:\n{sandbox.log.read_text()}")
        dev = "usher dev --examples" if is_example else "usher dev"
        self._say(f"\nEach story ended as it should. `{dev}` starts an Usher to explore.")

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()
