from argparse import ArgumentTypeError
from datetime import timedelta
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from tickets.operations.pruning import prune, prune_finished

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
    help = (
        "Delete old passes, and the data of finished tickets if asked to."
        " It keeps the statuses that each ticket had, and the evidence of open incidents."
    )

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
        parser.add_argument(
            "--finished-days",
            type=days,
            help="also take the data out of tickets that have been final for this long",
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
        if options["finished_days"] is not None:
            pruned, held = prune_finished(options["finished_days"], dry_run=options["dry_run"])
            self.stdout.write(f"{verb} the data of finished tickets: {pruned:,}")
            self.stdout.write(f"Held back by an open relative, a delivery or a lock: {held:,}")
