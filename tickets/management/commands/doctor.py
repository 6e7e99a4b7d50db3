from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from tickets.diagnosis import words
from tickets.engine.incidents import printable
from tickets.operations import doctor

MAX_SECONDS = 3600


class Command(BaseCommand):
    help = "Check the installation, and say how to mend what is wrong."
    requires_system_checks = ()  # They are among its own.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--timeout",
            type=float,
            default=doctor.SECONDS,
            metavar="SECONDS",
            help="for each check (default: %(default)g)",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if not 0 < options["timeout"] <= MAX_SECONDS:
            raise CommandError(f"--timeout must be above 0, and at most {MAX_SECONDS}.")
        failed: dict[str, None] = {}
        for name, finding in doctor.examine(options["timeout"]):
            self.stdout.write(f"{finding.verdict:<12} {name:<11} {printable(finding.text)}")
            if finding.fix:
                self.stdout.write(f"{'':<24} Fix: {printable(finding.fix)}")
            self.stdout.flush()
            if finding.verdict == "FAILED":
                failed[name] = None
        if failed:
            raise CommandError(f"{words.count(len(failed), 'check')} failed: {', '.join(failed)}.")
