"""Storing the records of passes, and counting passes by the minute.

A pass that went the same way as its ticket's previous one is folded into that one's row.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
from django.db import connection
from django.db.models import OuterRef, Subquery
from django.utils import timezone
from msgspec.structs import replace

from blocks.contract import split_queue
from handlers.record import Acted, Called, CheckedDeadline, Inputs, Record
from handlers.wire import Report, Reports
from tickets.declaring import registry
from tickets.declaring.secrets import context_has_secrets, shown_context
from tickets.engine.sql import CompiledQuery, Slot, among, insert
from tickets.models import Move, Pass, Tally, Ticket

_encoder = msgspec.json.Encoder()
# The columns that a fold takes from the later pass.
_FOLDED_COLUMNS = ("count", "last_at", "inputs_json", "record_json", "worker", "digest")

# The stays that some tickets have had in a status. The caller checks the type, since with that in
# the query the database may walk all the type's tickets for every batch.
_arrivals = CompiledQuery(
    lambda: Move.objects.filter(among("ticket"), target=Slot("status")).values_list(
        "ticket", "stay", "ticket__type"
    )
)


def store(batch: Reports, reports: Sequence[Report]) -> None:
    # A key may report only on stays in its own queue, so any other report is dropped.
    type_name, status = split_queue(batch.queue)
    found = _arrivals(ids=[report.ticket for report in reports], status=status)
    stays = {(ticket, stay) for ticket, stay, of_type in found if of_type == type_name}
    own = [report for report in reports if (report.ticket, report.stay) in stays]
    if (declared := registry.contract().type(type_name)) and context_has_secrets(declared):
        own = [replace(each, context=shown_context(declared, each.context)) for each in own]
    rows = [_row(batch, report) for report in own]
    # A stay has one move, so a pass that moved cannot be the same as an earlier one.
    latest = _latest([row["ticket_id"] for row in rows if row["ending"] != "moved"])
    new, folded = [], []
    for row in rows:
        previous = latest.get(row["ticket_id"])
        if previous and previous.fingerprint == row["fingerprint"]:
            folded.append(Pass(**row | {"id": previous.pk, "count": previous.count + 1}))
        else:
            new.append(row)
    insert(Pass, new)
    Pass.objects.bulk_create(
        folded, update_conflicts=True, unique_fields=("id",), update_fields=_FOLDED_COLUMNS
    )
    _tally(batch.queue, Counter(row["ending"] for row in rows))


def _row(batch: Reports, report: Report) -> dict[str, Any]:
    inputs = Inputs(report.context, batch.settings, batch.now, report.seed)
    return {
        "ticket_id": report.ticket,
        "stay": report.stay,
        "version_id": batch.version,
        "digest": batch.digest,
        "worker": batch.worker,
        "ending": report.record.ending,
        "fingerprint": _fingerprint(report.stay, batch.version, report.record),
        "count": 1,
        "first_at": batch.now,
        "last_at": batch.now,
        "inputs_json": _encoder.encode(inputs).decode(),
        "record_json": _encoder.encode(report.record.as_stored()).decode(),
    }


def _fingerprint(stay: int, version: int, record: Record) -> str:
    """A digest that is equal for passes that fold together. Times and arguments are left out."""
    answers: list[object] = []
    for step in record.steps:
        if isinstance(step, Acted):
            answers.append((step.action, step.answer.result, step.answer.code))
        elif isinstance(step, Called):
            answers.append((step.operation, step.reply.result, step.reply.code))
        elif not isinstance(step, CheckedDeadline):
            answers.append(step)
    same = (stay, version, record.reason, answers, record.ending, record.error_code)
    if record.reused:
        answers.append(record.reused)
    return hashlib.blake2b(_encoder.encode(same), digest_size=16).hexdigest()


def _latest(tickets: list[int]) -> dict[int, Pass]:
    if not tickets:
        return {}
    newest = Pass.objects.filter(ticket=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    ids = Ticket.objects.filter(pk__in=tickets).values(newest=Subquery(newest))
    rows = Pass.objects.filter(pk__in=ids).only("ticket", "fingerprint", "count")
    return {row.ticket_id: row for row in rows}


def _tally(queue: str, endings: Counter[str]) -> None:
    # This is SQL because the ORM's upsert cannot add to the stored value. The endings are sorted,
    # so that two reports cannot deadlock.
    table = Tally._meta.db_table
    minute = timezone.now().replace(second=0, microsecond=0)
    with connection.cursor() as cursor:
        for ending, count in sorted(endings.items()):
            cursor.execute(
                f"INSERT INTO {table} (minute, queue, ending, count) VALUES (%s, %s, %s, %s)"
                " ON CONFLICT (minute, queue, ending)"
                f" DO UPDATE SET count = {table}.count + excluded.count",
                [connection.ops.adapt_datetimefield_value(minute), queue, ending, count],
            )


def failure(ticket: Ticket, record: Record | None = None) -> Record | None:
    """The record of the stay's latest pass, if that failed. The caller gives it if it has it."""
    if ticket.last_ending != "processing_error":
        return None
    if record is None:
        latest = ticket.passes.filter(stay=ticket.stay).order_by("last_at", "pk").last()
        record = latest.record if latest else None
    return record
