from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from codegen import CompileError, read_workspace
from tickets.models import Version
from tickets.publishing import versions


class Command(BaseCommand):
    help = "Write each queue's active workspace to a folder, as NAME.json."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, help="made if it is missing")

    def handle(self, *args: Any, folder: Path, **options: Any) -> None:
        active = list(Version.objects.active().order_by("queue"))
        names = Counter(version.name.casefold() for version in active)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for version in active:
                name = version.name
                if names[name.casefold()] > 1:
                    name += f".{version.queue_id.replace(':', '.')}"
                self._write(version, folder / f"{name}.json")
        except OSError as error:
            raise CommandError(f"{error.filename} cannot be written: {error.strerror}.") from None
        for version in versions.withdrawn():
            path = folder / f"{version.name}.json"
            # Publishing the folder would bring the handler back.
            if path.exists() and version.name.casefold() not in names:
                gone = f"the handler of {version.queue_id} is withdrawn"
                self.stdout.write(f"{path} is left as it is, but {gone}.")

    def _write(self, version: Version, path: Path) -> None:
        try:
            unchanged = versions.holds(version, read_workspace(path))
        except CompileError:
            unchanged = False
        if not unchanged:
            path.write_bytes(version.workspace.encode())
        self.stdout.write(f"{path} is unchanged." if unchanged else f"Wrote {version} to {path}")
