from typing import Any

import msgspec
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser

from tickets.declaring import registry
from tickets.diagnosis import diagnose
from tickets.engine.incidents import printable
from tickets.errors import TicketError, require_known
from tickets.models import Ticket


class Command(BaseCommand):
    help = "Say why an order, or any other ticket, is where it is."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", help="of the order, or of another type's subject")
        whose = parser.add_mutually_exclusive_group()
        whose.add_argument("--type", help="the ticket type whose subject has this id")
        whose.add_argument("--ticket", action="store_true", help="the id is a ticket's own")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        diagnosis = diagnose(_find(options["id"], options["type"], options["ticket"]))
        if options["json"]:
            self.stdout.write(msgspec.json.encode(diagnosis).decode())
            return
        width = max(len(each.topic) for each in diagnosis.evidence)
        lines = [
            f"[{diagnosis.code}] {diagnosis.summary}",
            f"Next step: {diagnosis.next_step}",
            "",
            *(f"  {each.topic:<{width}}  {each.text}" for each in diagnosis.evidence),
        ]
        self.stdout.write("\n".join(map(printable, lines)))


def _find(wanted: str, type_name: str | None, is_ticket: bool) -> int:
    rows: Any = Ticket.objects.values_list("pk", flat=True)
    if not is_ticket:
        rows = _subjects(type_name).values_list("ticket", flat=True)
    try:
        found = rows.filter(pk=wanted).first()
    except (ValueError, ValidationError):
        found = None
    if found is None:
        raise CommandError(f"There is no {rows.model._meta.verbose_name} {wanted!r}.")
    return int(found)


def _subjects(type_name: str | None) -> Any:
    choices = {each.name: each.subjects for each in registry.types() if each.subjects is not None}
    type_name = type_name or getattr(settings, "USHER_DEFAULT_TYPE", None)
    own = [name for name, rows in choices.items() if rows.model._meta.app_label != "tickets"]
    if type_name is None and len(own) != 1:
        raise CommandError(
            f"Say whose id it is, with --ticket or with a --type from {list(choices)}."
        )
    try:
        return choices[require_known("type", [type_name or own[0]], list(choices))[0]]
    except TicketError as error:
        raise CommandError(error) from None
