"""Storing the records of passes, and counting passes by the minute.

A pass that went the same way as its ticket's previous one is folded into that one's row.
`snapshots` keeps a large context from being stored again by every pass.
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
from handlers import renames
from handlers.record import Acted, Called, CheckedDeadline, Record
from handlers.wire import Report, Reports
from tickets.declaring import registry
from tickets.declaring.secrets import context_has_secrets, shown_context
from tickets.engine.snapshots import MAX_WHOLE_BYTES, Earlier
from tickets.engine.sql import CompiledQuery, Slot, among, insert
from tickets.models import Move, Pass, Snapshot, Tally, Ticket
from tickets.models.records import NO_CONTEXT, StoredInputs
from tickets.models.snapshots import Edits

_encoder = msgspec.json.Encoder()
# The columns that a fold takes from the later pass.
_FOLDED_COLUMNS = ("count", "last_at", "inputs_json", "record_json", "worker", "digest")

# The stays that some tickets have had in a status. The caller checks the type, since with that in
# the query the database may walk all the type's tickets for every batch.
# The lock is the one that a new pass's foreign key takes anyway. Taken this early, it keeps an
# erasure from coming between this query and the insert.
_arrivals = CompiledQuery(
    lambda: Move.objects.filter(among("ticket"), target=Slot("status")).values_list(
        "ticket", "stay", "ticket__type", "ticket__erased_at"
    ),
    locking=f"FOR KEY SHARE OF {Ticket._meta.db_table}",
)


def store(batch: Reports, reports: Sequence[Report]) -> None:
    # A key may report only on stays in its own queue, so any other report is dropped. So is one
    # that comes after its ticket was erased.
    type_name, status = split_queue(batch.queue)
    names, ids = registry.names(type_name), [report.ticket for report in reports]
    found = (
        row for name in names.every("status", status) for row in _arrivals(ids=ids, status=name)
    )
    stays = {
        (ticket, stay)
        for ticket, stay, of_type, erased in found
        if of_type == type_name and not erased
    }
    own = [report for report in reports if (report.ticket, report.stay) in stays]
    if names:  # The worker has used first names.
        batch = replace(batch, settings=renames.settings(names, batch.settings))
        own = [
            replace(
                r, context=renames.context(names, r.context), record=renames.record(names, r.record)
            )
            for r in own
        ]
    if (declared := registry.contract().type(type_name)) and context_has_secrets(declared):
        own = [replace(each, context=shown_context(declared, each.context)) for each in own]
    contexts = {report.ticket: _encoder.encode(report.context) for report in own}
    large = {ticket for ticket, context in contexts.items() if len(context) > MAX_WHOLE_BYTES}
    # A stay has one move, so a pass that moved cannot be the same as an earlier one.
    latest = _latest([r.ticket for r in own if r.record.ending != "moved" or r.ticket in large])
    earlier = Earlier([row.pk for ticket, row in latest.items() if ticket in large])
    new, folded, with_snapshot = [], [], []
    for report in own:
        context, previous = contexts[report.ticket], latest.get(report.ticket)
        row = _row(batch, report, context)
        is_large = report.ticket in large
        if previous and previous.fingerprint == row["fingerprint"] and row["ending"] != "moved":
            if is_large and (edits := earlier.edits(previous.pk, context)):
                row["inputs_json"] = _as_edits(batch, report, edits)
            folded.append(Pass(**row | {"id": previous.pk, "count": previous.count + 1}))
        elif previous and is_large:
            row["inputs_json"] = _as_edits(batch, report, [(0, len(context))])
            with_snapshot.append(Pass(**row))
        else:
            new.append(row)
    insert(Pass, new)
    Pass.objects.bulk_create(
        folded, update_conflicts=True, unique_fields=("id",), update_fields=_FOLDED_COLUMNS
    )
    snapshots = [
        earlier.snapshot(row, latest[row.ticket_id].pk, contexts[row.ticket_id])
        for row in Pass.objects.bulk_create(with_snapshot)
    ]
    Snapshot.objects.bulk_create(snapshots)
    _tally(batch.queue, Counter(report.record.ending for report in own))


def _as_edits(batch: Reports, report: Report, edits: Edits) -> str:
    stored = StoredInputs(NO_CONTEXT, batch.settings, batch.now, report.seed, edits)
    return _encoder.encode(stored).decode()


def _row(batch: Reports, report: Report, context: bytes) -> dict[str, Any]:
    inputs = StoredInputs(msgspec.Raw(context), batch.settings, batch.now, report.seed)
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


def in_present_names(row: Pass, type_name: str) -> Pass:
    """The pass, with its inputs and record as they would be if it had run since every rename."""
    if names := registry.names(type_name):
        row.inputs, row.record = (
            renames.inputs(names, row.inputs),
            renames.record(names, row.record),
        )
    return row


def failure(ticket: Ticket, record: Record | None = None) -> Record | None:
    """The record of the stay's latest pass, if that failed. The caller gives it if it has it."""
    if ticket.last_ending != "processing_error":
        return None
    if record is None:
        latest = ticket.passes.filter(stay=ticket.stay).order_by("last_at", "pk").last()
        record = latest.record if latest else None
    return record
