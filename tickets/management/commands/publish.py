from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import transaction
from django.utils import timezone

from codegen import CompileError, compile_workspace, read_workspace
from handlers.simulation.replay.examples import complaints
from tickets.declaring import registry
from tickets.diagnosis.queues import queue_states
from tickets.publishing import versions


class Command(BaseCommand):
    help = "Publish a workspace file, or all those in a folder. If any has an error, none is."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a workspace, or a folder of them")
        parser.add_argument("--note", default="", help="why, for the history")
        parser.add_argument("--author", default="command line", help="who, for the history")

    def handle(self, *args: Any, path: Path, note: str, author: str, **options: Any) -> None:
        if len(author) > 200:
            raise CommandError("--author may have at most 200 characters.")
        files = sorted(path.glob("[!.]*.json")) if path.is_dir() else [path]
        if not files:
            raise CommandError(f"{path} has no .json file.")
        found = self._read(files)
        lines = []
        with transaction.atomic():
            for queue, (file, text) in sorted(found.items()):
                version = versions.publish(text, name=file.stem[:200], author=author, note=note)
                lines.append(
                    f"Published {version} for {queue}." if version else f"{file} is unchanged."
                )
        self.stdout.write("\n".join(lines))
        for queue, state in queue_states(timezone.now()).items():
            if queue in found and state.missing:
                lacks = ", ".join(state.missing)
                self.stderr.write(f"{found[queue][0]}: warning: no key for {queue} has {lacks}.")

    def _read(self, files: list[Path]) -> dict[str, tuple[Path, str]]:
        found: dict[str, tuple[Path, str]] = {}
        problems = []
        for file in files:
            try:
                text = read_workspace(file)
                compiled = compile_workspace(text, registry.contract())
                broken = complaints(text, registry.contract()) if compiled.queue else []
            except CompileError as error:
                problems.append(error.report(file))
                continue
            problems += (f"{file}: {each}" for each in broken)
            for warning in compiled.warnings:
                self.stderr.write(f"{file}: {warning}")
            if compiled.queue is None:
                problems.append(f"{file}: This workspace has no handler block, so no queue.")
            elif (other := found.setdefault(compiled.queue, (file, text))[0]) != file:
                problems.append(f"{file}: {other} handles {compiled.queue} too. Remove one.")
        if problems:
            raise CommandError("\n".join([*problems, "Nothing was published."]))
        return found
