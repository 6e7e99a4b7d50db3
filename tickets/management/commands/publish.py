from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from codegen import CompileError
from tickets.diagnosis.queues import queue_states
from tickets.publishing import service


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
        submissions = [service.Submission(file) for file in files]
        found = service.publish(submissions, service.COMMAND, author=author, note=note)
        for each in found:
            for warning in each.compiled.warnings if each.compiled else ():
                self.stderr.write(f"{each.submission.workspace}: {warning}")
        if problems := [line for each in found for line in _obstacles(each)]:
            raise CommandError("\n".join([*problems, "Nothing was published."]))
        self._report({each.queue or "": each for each in found})

    def _report(self, by_queue: dict[str, service.Findings]) -> None:
        states = queue_states(timezone.now())
        for queue, each in sorted(by_queue.items()):
            file = each.submission.workspace
            if each.version:
                self.stdout.write(f"Published {each.version} for {queue}.")
            else:
                self.stdout.write(f"{file} is unchanged.")
            if lacks := ", ".join(states[queue].missing):
                self.stderr.write(f"{file}: warning: no key for {queue} has {lacks}.")


def _obstacles(found: service.Findings) -> Iterator[str]:
    file = found.submission.workspace
    for obstacle in found.obstacles:
        match obstacle:
            case service.HasErrors(error) | service.ExamplesUnchecked(CompileError() as error):
                yield error.report(file)
            case service.SameQueue(other):
                yield f"{file}: {other.workspace} handles {found.queue} too. Remove one."
            case _:
                yield f"{file}: {service.as_error(obstacle)}"
