from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.contrib.auth import get_user_model
from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from codegen import CompileError
from codegen.files import Listing, is_python, list_folder
from tickets.diagnosis import words
from tickets.diagnosis.queues import queue_states
from tickets.engine.actors import Actor
from tickets.models import ReviewRequest
from tickets.publishing import requests, service, undoing
from tickets.publishing.obstacles import (
    ExamplesUnchecked,
    HasErrors,
    NeedsSecondPerson,
    NotAHandler,
    SameQueue,
    as_error,
)
from tickets.publishing.sources import HANDLER_HAS, is_apps_folder, shipped_by_queue

SUBMITTED = 3
"""The exit status when the files wait for review. A script must not take them for live."""
_RULE = "this installation requires a second person."


class Command(BaseCommand):
    help = "Publish a handler's file, or all those in a folder. If any has an error, none is."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="a .json or .py file, or a folder of them")
        parser.add_argument("--note", default="", help="why, for the history")
        parser.add_argument("--author", default="", help="who, for the history and the review")

    def handle(self, *args: Any, path: Path, note: str, author: str, **options: Any) -> None:
        if len(author) > 200:
            raise CommandError("--author may have at most 200 characters.")
        files, passed_over = list_folder(path) if path.is_dir() else Listing([path], {})
        for file, why in passed_over.items():
            self.stdout.write(f"{file} is passed over: {why}.")
        if not files:
            raise CommandError(f"{path} has no .json file, and no handler in a .py file.")
        shipped = shipped_by_queue().values() if is_apps_folder(files[0].parent) else ()
        of_apps = {each.path.resolve() for each in shipped}
        submissions = [
            service.Submission(file, is_apps_file=file.resolve() in of_apps) for file in files
        ]
        found = service.examine_all(submissions, service.COMMAND)
        undone = [
            f"{each.submission.workspace}: warning: {text}"
            for each in found
            if each.queue and not each.obstacles
            for text in (*undoing.of_file(each.queue, each.candidate), *each.lost_pins)
        ]
        requests.publish_directly(
            found, service.COMMAND, author=author or "command line", note=note
        )
        request = None
        if held := [it.submission for it in found if NeedsSecondPerson() in it.obstacles]:
            found, request = self._submit(held, author, note)
        for each in found:
            for warning in each.compiled.warnings if each.compiled else ():
                self.stderr.write(f"{each.submission.workspace}: {warning}")
        if problems := [line for each in found for line in _obstacles(each)]:
            raise CommandError("\n".join([*problems, "Nothing was published."]))
        for line in undone:
            self.stderr.write(line)
        if request:
            queues = words.listed(request.queues)
            raise CommandError(
                f"Nothing was published: {_RULE} {request}, for {queues}, waits for a publisher in"
                " the editor, under Reviews.",
                returncode=SUBMITTED,
            )
        self._report({each.queue or "": each for each in found})

    def _submit(
        self, submissions: list[service.Submission], author: str, note: str
    ) -> tuple[list[service.Findings], ReviewRequest | None]:
        """A command cannot prove who runs it, so a publisher who has logged in must agree."""
        if not author:
            raise CommandError(
                f"Nothing was published: {_RULE} To submit the files for review, give --author"
                " the user name of whoever drew them."
            )
        users = get_user_model()
        named = users._default_manager.filter(
            **{f"{users.USERNAME_FIELD}__iexact": author.removeprefix("user:")}
        )
        drawers = [Actor.of(user).name for user in named]
        if not drawers:
            self.stderr.write(f"warning: no user is named {author}, so any publisher may agree.")
        credited = [replace(each, drawn_by=drawers) for each in submissions]
        by = drawers[0] if drawers else author
        return requests.submit(credited, service.COMMAND, author=by, note=note)

    def _report(self, by_queue: dict[str, service.Findings]) -> None:
        states = queue_states(timezone.now())
        for queue, each in sorted(by_queue.items()):
            file = each.submission.workspace
            if each.version:
                self.stdout.write(f"Published {each.version} for {queue}.")
            else:
                self.stdout.write(f"{file} is unchanged.")
            if each.follows_again:
                self.stdout.write(f"`migrate` will publish the next change of {file}.")
            if lacks := ", ".join(states[queue].missing):
                self.stderr.write(f"{file}: warning: no key for {queue} has {lacks}.")


def _obstacles(found: service.Findings) -> Iterator[str]:
    file = found.submission.workspace
    for obstacle in found.obstacles:
        match obstacle:
            case HasErrors(error) | ExamplesUnchecked(CompileError() as error):
                yield error.report(file)
            case NotAHandler() if isinstance(file, Path) and is_python(file):
                yield f"{file}: This is a plain program. {HANDLER_HAS}"
            case SameQueue(other):
                yield f"{file}: {other} handles {found.queue} too. Remove one."
            case _:
                yield f"{file}: {as_error(obstacle)}"
