"""Reading a queue's passes and waiting tickets a chunk at a time, each along an index."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

import msgspec
from django.db.models import OuterRef, QuerySet, Subquery, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from blocks.contract import split_queue
from handlers import renames
from handlers.record import Acted, Called, Inputs, Record
from handlers.simulation import Ahead, Case
from tickets.declaring import registry
from tickets.declaring.secrets import context_has_secrets, shown_context
from tickets.engine import calendars, contexts, settings
from tickets.engine.passes import in_present_names
from tickets.errors import TicketError
from tickets.models import Pass, Ticket, Version
from tickets.models.records import with_inputs

LAST_PASSES = 10
"""How many of a waiting ticket's passes are searched for the answers that it last got."""

Place = tuple[datetime, int]
"""A row's time and id. Neither changes, so work that goes on meanwhile moves no row past it."""


class Row(NamedTuple):
    place: Place
    ticket: int
    case: Case | None
    """None if no block ran in the pass, or the ticket's context cannot be read."""


def count_passes(queue: str, since: datetime | None, most: int) -> int:
    # In the index's order: without one, the database may walk the other queues' passes first.
    rows, count = _passes(since, None).order_by("-first_at").values("first_at"), 0
    for version in Version.objects.filter(queue=queue).order_by("-pk").only("pk"):
        count += rows.filter(version=version)[: most - count].count()
    return count


def passes(queue: str, since: datetime | None, after: Place | None, size: int) -> list[Row]:
    """The queue's passes, newest first. The index is by version, so versions are merged here."""
    left = _passes(since, after)
    newest = left.filter(version=OuterRef("pk")).order_by("-first_at").values("first_at")[:1]
    versions = Version.objects.filter(queue=queue).annotate(newest=Subquery(newest))
    found: list[Pass] = []
    columns = ("first_at", "ticket", "digest", "inputs_json", "record_json")
    for at, version in sorted(
        (each for each in versions.values_list("newest", "pk") if each[0]), reverse=True
    ):
        if len(found) == size and at < found[-1].first_at:
            break
        rows = left.filter(version=version).order_by("-first_at", "-pk").only(*columns)
        found = sorted([*found, *rows[:size]], key=_place, reverse=True)[:size]
    ran = with_inputs(row for row in found if row.digest)
    ran = [in_present_names(row, split_queue(queue)[0]) for row in ran]
    editions = calendars.Editions(registry.get(split_queue(queue)[0]))
    cases = {row.pk: Case(editions.given_to(row.inputs), answers_in(row.record)) for row in ran}
    return [Row(_place(row), row.ticket_id, cases.get(row.pk)) for row in found]


def answers_in(record: Record) -> list[Acted | Called]:
    return [step for step in record.steps if isinstance(step, Acted | Called)]


def count_waiting(queue: str, most: int) -> int:
    return _tickets(queue)[:most].count()


def waiting(queue: str, after: Place | None, size: int) -> list[Row]:
    """The queue's tickets, oldest first, as they are and with the answers that they last got."""
    left = _tickets(queue).order_by("status_entered_at", "pk")
    if after:
        at, pk = after
        left = left.filter(status_entered_at__gte=at).exclude(status_entered_at=at, pk__lte=pk)
    if not (tickets := list(left[:size])):
        return []
    rows, latest = as_they_are(tickets), _latest_answers(tickets)
    for row in rows:
        if row.case:
            row.case.ahead = Ahead(latest[row.ticket])
    return rows


def _latest_answers(tickets: list[Ticket]) -> dict[int, list[Acted | Called]]:
    """Each ticket's answers, newest first. Earlier stays count: a look-up may have been there."""
    age = Window(RowNumber(), partition_by="ticket", order_by="-pk")
    rows = Pass.objects.filter(ticket__in=tickets).annotate(age=age).filter(age__lte=LAST_PASSES)
    names = registry.names(tickets[0].type)
    found: dict[int, list[Acted | Called]] = defaultdict(list)
    for row in rows.order_by("-pk").only("ticket", "record_json"):
        record = renames.record(names, row.record) if names else row.record
        found[row.ticket_id] += reversed(answers_in(record))
    return found


def as_they_are(tickets: list[Ticket]) -> list[Row]:
    """Some tickets of one type, with their present contexts and their secrets hidden."""
    declared = registry.get(tickets[0].type)
    described, values, now = declared.describe(), settings.values(declared), timezone.now()
    has_secrets, editions = context_has_secrets(described), calendars.Editions(declared)
    rows = []
    for ticket, encoded in zip(tickets, contexts.read(declared, tickets), strict=True):
        case = None
        if not isinstance(encoded, TicketError):
            context = msgspec.json.decode(encoded)
            context = shown_context(described, context) if has_secrets else context
            case = Case(editions.given_to(Inputs(context, values, now, seed=ticket.pk)))
        rows.append(Row((ticket.status_entered_at, ticket.pk), ticket.pk, case))
    return rows


def _passes(since: datetime | None, after: Place | None) -> QuerySet[Pass]:
    rows = Pass.objects.filter(first_at__gte=since) if since else Pass.objects.all()
    if after:
        rows = rows.filter(first_at__lte=after[0]).exclude(first_at=after[0], pk__gte=after[1])
    return rows


def _place(row: Pass) -> Place:
    return row.first_at, row.pk


def _tickets(queue: str) -> QuerySet[Ticket]:
    type_name, status = split_queue(queue)
    return Ticket.objects.filter(type=type_name, status=status, erased_at=None)
