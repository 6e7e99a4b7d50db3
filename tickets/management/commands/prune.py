from argparse import ArgumentTypeError
from datetime import timedelta
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from tickets.operations.pruning import prune

DAYS, ERROR_DAYS = timedelta(days=30), timedelta(days=90)
MAX_DAYS = 36500


def days(text: str) -> timedelta:
    try:
        if 0 <= float(text) <= MAX_DAYS:
            return timedelta(days=float(text))
    except ValueError:
        pass
    raise ArgumentTypeError(f"give a number of days from 0 to {MAX_DAYS}, not {text!r}")


class Command(BaseCommand):
    help = "Delete old passes. It keeps history, and the evidence of open incidents."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--days", type=days, default=DAYS, help=f"how long to keep (default: {DAYS.days})"
        )
        parser.add_argument(
            "--error-days",
            type=days,
            help=f"the same for errors and closed incidents (default: {ERROR_DAYS.days},"
            " or --days if that is longer)",
        )
        parser.add_argument("--dry-run", action="store_true", help="count, and delete nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        keep, keep_errors = options["days"], options["error_days"]
        if keep_errors is None:
            keep_errors = max(keep, ERROR_DAYS)
        if keep_errors < keep:
            raise CommandError("--error-days must be at least --days: errors are kept longer.")
        verb = "Would delete" if options["dry_run"] else "Deleted"
        for kind, count in prune(keep, keep_errors, dry_run=options["dry_run"]):
            self.stdout.write(f"{verb} {kind}: {count:,}")
