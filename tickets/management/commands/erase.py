from collections.abc import Iterator
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from tickets.engine.erasure import Erasure, erase
from tickets.engine.incidents import printable
from tickets.engine.transactions import is_busy
from tickets.errors import TicketError
from tickets.management.finding import add_ticket_arguments, find_ticket
from tickets.models import Ticket


class Command(BaseCommand):
    help = (
        "Take a person's data out of a finished ticket, for good."
        " That covers its children and its deliveries, but not its subject."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add_ticket_arguments(parser)
        parser.add_argument("--by", default="usher erase", help="who erases, for the record")

    def handle(self, *args: Any, **options: Any) -> None:
        ticket = Ticket.objects.get(pk=find_ticket(options))
        try:
            erasure = erase(ticket, by=printable(options["by"]))
        except TicketError as error:
            raise CommandError(error) from None
        except DatabaseError as error:
            if not is_busy(error):
                raise
            raise CommandError("A ticket is locked, so nothing was erased. Try again.") from None
        self.stdout.write("\n".join(map(printable, _report(ticket, erasure))))


def _report(ticket: Ticket, erasure: Erasure) -> Iterator[str]:
    yield f"Erased ticket {ticket.pk}, of the type {ticket.type}."
    yield f"Descendants and deliveries erased with it: {len(erasure.tickets) - 1:,}"
    yield f"Unsent deliveries discarded: {len(erasure.discarded):,}"
    for pk in erasure.under_way:
        yield f"A worker had claimed the delivery with ticket {pk}, so it may still arrive."
    if ticket.parent_id:
        yield f"Its parent, ticket {ticket.parent_id}, may still hold what it gave this child."
    for pin in erasure.pins:
        yield f"The pinned example {pin} still holds its data."
