import re
import time
from argparse import ArgumentTypeError
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from typing import Any

import msgspec
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db.models import QuerySet
from django.utils import timezone

from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import adoption
from tickets.engine.actors import Actor
from tickets.engine.incidents import printable
from tickets.errors import TicketError, require_known
from tickets.models import Ticket
from tickets.simulation import Outlook, Preview

_SECONDS = {"s": 1, "m": 60, "h": 3600}
_PREVIEW_CHUNK = 200


def per_second(text: str) -> float:
    if not (rate := re.fullmatch(r"([1-9][0-9]{0,8})/([smh])", text.strip())):
        raise ArgumentTypeError(f"give a rate such as 20/s, 30/m or 500/h, not {text!r}")
    return int(rate[1]) / _SECONDS[rate[2]]


def count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,11}", text):
        raise ArgumentTypeError(f"give a whole number above 0, not {text!r}")
    return int(text)


class Command(BaseCommand):
    help = "Give tickets to a table's rows, preview their first passes, and resume them."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        rows = verbs.add_parser("rows", help="give a ticket to each subject that has none")
        preview = verbs.add_parser("preview", help="say what the paused tickets would decide")
        resume = verbs.add_parser("resume", help="resume the tickets that were adopted paused")
        for each in (rows, preview, resume):
            each.add_argument("type", help="a ticket type")
        rows.add_argument("--since", metavar="FIELD", help="when each row entered its status")
        rows.add_argument("--paused", action="store_true", help="keep handlers from them for now")
        for each in (preview, resume):
            each.add_argument("--status", action="append", default=[], help="only in this status")
            each.add_argument("--limit", type=count, metavar="N", help="only the first N")
        form = preview.add_mutually_exclusive_group()
        form.add_argument("--each", action="store_true", help="print a line for each ticket")
        form.add_argument("--json", action="store_true", help="print the summary as JSON")
        resume.add_argument("--rate", type=per_second, required=True, help="20/s, 30/m or 500/h")
        for each in (rows, resume):
            each.add_argument("--by", default="adoption", metavar="NAME", help="for history")

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        self._next_progress = time.monotonic() + 1
        try:
            names = [each.name for each in registry.types() if each.subjects is not None]
            self.type = registry.get(require_known("type", [options["type"]], names)[0])
            if verb == "rows":
                self._adopt(options["since"], options["paused"], options["by"])
                return
            given = [registry.names(self.type.name).of("status", s) for s in options["status"]]
            statuses = require_known("status", given, list(self.type.statuses))
            paused = adoption.paused_by_adoption(self.type, statuses)
            total = paused[: options["limit"]].count()
            if verb == "preview":
                self._preview(paused, total, options["each"], options["json"])
            else:
                self._resume(paused, total, options["rate"], Actor.of(options["by"]))
        except TicketError as error:
            raise CommandError(error.detail) from None
        except KeyboardInterrupt:
            raise CommandError("Stopped. What is done stays done: run it again to go on.") from None

    def _adopt(self, since: str | None, paused: bool, by: str) -> None:
        assert self.type.subjects is not None
        if since is not None:
            fields = self.type.subjects.model._meta.concrete_fields
            require_known("field", [since], [field.name for field in fields])
        adopted = adoption.adopt(
            self.type,
            self.type.subjects,
            by=by,
            entered_at=attrgetter(since) if since else None,
            paused=paused,
            progress=self._progress,
        )
        self.stdout.write(f"Rows adopted: {adopted:,}.")

    def _preview(self, paused: QuerySet[Ticket], total: int, each: bool, as_json: bool) -> None:
        preview, done = Preview(), 0
        for chunk in adoption.in_chunks(paused, _PREVIEW_CHUNK, total):
            decisions = preview.add(chunk)
            if each:
                ids = _subject_ids(self.type, list(decisions))
                for ticket in chunk:
                    columns = (ids.get(ticket.pk, ""), ticket.status, decisions[ticket.pk])
                    self.stdout.write("\t".join(map(printable, columns)))
            done += len(chunk)
            self._progress(done, total)
        if as_json:
            found = {"tickets": done, "decisions": preview.outlooks}
            self.stdout.write(msgspec.json.encode(found).decode())
        elif not each:
            self.stdout.write("\n".join(map(printable, _summary(self.type, preview, done))))

    def _resume(self, paused: QuerySet[Ticket], total: int, rate: float, actor: Actor) -> None:
        done = 0
        for resumed in adoption.resume(paused, actor, rate, total):
            done += resumed
            self._progress(done, total)
        left = adoption.paused_by_adoption(self.type).count()
        self.stdout.write(f"Tickets resumed: {done:,}. Still paused since adoption: {left:,}.")

    def _progress(self, done: int, total: int) -> None:
        if time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + 1
            self.stderr.write(f"{done:,} of {total:,}", str)


def _summary(ticket_type: TicketType, preview: Preview, total: int) -> Iterator[str]:
    yield f"Tickets paused since adoption: {total:,}."
    status = None
    for outlook in preview.outlooks:
        if outlook.status != status:
            yield from ("", status := outlook.status)
        yield f"  {outlook.count:,} would {outlook.decision}{_when(outlook)}."
        if ids := _subject_ids(ticket_type, outlook.examples):
            yield f"    Such as {ticket_type.subject_name} {', '.join(ids.values())}"
    if total:
        yield from ("", "No action or call was run. This supposes that each action succeeds.")
    if preview.read_secret:
        yield f"Passes that read a secret, and got the word that hides it: {preview.read_secret:,}."


def _when(outlook: Outlook) -> str:
    if not (outlook.first_due_at and outlook.last_due_at):
        return ""
    first, last = _minute(outlook.first_due_at), _minute(outlook.last_due_at)
    return f", due again at {first}" if first == last else f", due again from {first} to {last}"


def _minute(at: datetime) -> str:
    # A handler may name a time so far off that no other zone can express it.
    return f"{timezone.localtime(at) if 1 < at.year < 9999 else at:%Y-%m-%d %H:%M}"


def _subject_ids(ticket_type: TicketType, tickets: list[int]) -> dict[int, str]:
    assert ticket_type.subjects is not None
    rows = ticket_type.subjects.model._base_manager.filter(ticket__in=tickets).order_by("ticket_id")
    return {ticket: str(pk) for ticket, pk in rows.values_list("ticket", "pk")}
