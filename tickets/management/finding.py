"""Finding the ticket that a command's `ID [--type TYPE | --ticket]` means."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser

from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.errors import TicketError, require_known
from tickets.models import Ticket


def add_ticket_arguments(parser: CommandParser) -> None:
    parser.add_argument("id", help="of the order, or of another type's subject")
    whose = parser.add_mutually_exclusive_group()
    whose.add_argument(
        "--type", help="the type whose subject has this id, or whose ticket if it has no subjects"
    )
    whose.add_argument("--ticket", action="store_true", help="the id is a ticket's own")


def find_ticket(options: Mapping[str, Any]) -> int:
    rows: Any = Ticket.objects.values_list("pk", flat=True)
    if not options["ticket"]:
        declared = _type(options["type"])
        if declared.subjects is None:
            rows = rows.filter(type=declared.name)
        else:
            rows = declared.subjects.values_list("ticket", flat=True)
    try:
        found = rows.filter(pk=options["id"]).first()
    except (ValueError, ValidationError):
        found = None
    if found is None:
        raise CommandError(f"There is no {rows.model._meta.verbose_name} {options['id']!r}.")
    return int(found)


def _type(name: str | None) -> TicketType:
    choices = [each.name for each in registry.types()]
    name = name or getattr(settings, "USHER_DEFAULT_TYPE", None)
    own = [
        each.name
        for each in registry.types()
        if each.subjects is not None and each.subjects.model._meta.app_label != "tickets"
    ]
    if name is None and len(own) != 1:
        raise CommandError(f"Say whose id it is, with --ticket or with a --type from {choices}.")
    try:
        return registry.get(require_known("type", [name or own[0]], choices)[0])
    except TicketError as error:
        raise CommandError(error) from None
