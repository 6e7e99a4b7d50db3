"""One list of all that has happened to a ticket, newest first."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import msgspec
from django.db.models import Q
from django.utils import timezone

from handlers.runtime.secrets import HIDDEN
from tickets.declaring import registry
from tickets.declaring.secrets import shown_payload
from tickets.diagnosis import words
from tickets.engine import events
from tickets.engine.tasks import opening
from tickets.models import Delivery, Event, Move, Note, Pass, Ticket
from tickets.models.records import with_inputs
from tickets.worklist.story import TASK_FAILURES, change_in_words

PAGE = 100

EVENT_STATES = {
    "waiting": "It is in the inbox, until a pass takes it and does not fail.",
    "used": "A pass took it at {at}.",
    "set_aside": "Staff took it out of the inbox at {at}, so no pass will take it.",
    "duplicate": "An event with this id had come before, so this one changed nothing.",
    "expired": "No pass had taken it by {at}.",
    "late": "No status that the ticket can still reach takes it.",
}
TASK_DETAILS = {
    "from": "Until then it was assigned to {}.",
    "passed_over": "It was not assigned to {}, who could not act on it.",
    "why": "{}",
    "problem": "{}",
    "others_left_out": "There may be others who can act, and who were not mailed.",
}
MAILS = {"mailed": "A mail was queued for {}.", "no_address": "There is no mail address for {}."}


@dataclass(frozen=True)
class Entry:
    kind: str
    at: datetime
    order: tuple[int, ...]
    """Among entries of one instant."""
    title: str
    by: str
    lines: list[str] = field(default_factory=list)
    row: Pass | None = None
    see: int | None = None
    """The id of a ticket to link to."""

    @property
    def key(self) -> str:
        """The same in every copy of the page, whatever becomes of the entry."""
        return f"{self.kind.split()[0]} {self.order}"

    @property
    def time(self) -> str:
        return words.clock(self.at)

    @property
    def inputs(self) -> str:
        return self.row.inputs_text if self.row else ""


def timeline(ticket: Ticket, before: datetime | None) -> tuple[list[Entry], datetime | None]:
    """A page of entries, and where the next page starts if there is one."""

    def latest(rows: Any, time: str) -> Any:
        rows = rows.filter(**{f"{time}__lte": before}) if before else rows
        return rows.order_by(f"-{time}", "-pk")[: PAGE + 1]

    passes = ticket.passes.select_related("version").defer("version__workspace")
    deliveries = Delivery.objects.filter(Q(sender=ticket) | Q(ticket=ticket))
    deliveries = deliveries.select_related("ticket")
    entries = [
        *map(_move, latest(ticket.moves.all(), "at")),
        *map(_pass, with_inputs(latest(passes, "last_at"))),
        *(_event(event, ticket) for event in latest(ticket.events.all(), "at")),
        *(_delivery(row, ticket) for row in latest(deliveries, "ticket__created_at")),
        *map(_note, latest(ticket.notes.all(), "at")),
    ]
    entries.sort(key=lambda entry: (entry.at, entry.order), reverse=True)
    return entries[:PAGE], entries[PAGE].at if len(entries) > PAGE else None


def _move(move: Move) -> Entry:
    title = f"{move.source} → {move.target}" if move.source else f"Created in {move.target}"
    by = f"{move.action}, by {move.actor}"
    return Entry("move", move.at, (move.stay, 0), title, by, _arguments(move.arguments))


def _pass(row: Pass) -> Entry:
    record = row.record
    title = f"Pass: {row.ending.replace('_', ' ')}"
    if row.count > 1:
        title += f", {row.count} times since {words.clock(row.first_at)}"
    lines = [
        *([f"Intent: “{record.reason}”."] if record.reason else []),
        *words.steps_in_words(record),
        words.ending_in_words(record),
        *(f"Log: {line}" for line in record.log),
    ]
    by = f"{row.version}, on {row.worker}"
    return Entry(f"pass {row.ending}", row.last_at, (row.stay, row.pk), title, by, lines, row)


def _event(event: Event, ticket: Ticket) -> Entry:
    state = events.state_of(event, ticket, timezone.now())
    times = f", {event.count} times" if event.count > 1 else ""
    payload = shown_payload(ticket.type, event.name, event.payload)
    lines = [
        EVENT_STATES[state].format(at=words.clock(event.used_at or event.expires_at or event.at)),
        *([f"Payload: {msgspec.json.encode(payload).decode()}"] if payload else []),
    ]
    by = f"id {event.sender_id}, by {event.actor}"
    name = registry.names(ticket.type).of("event", event.name)
    title = f"Event {name}: {state.replace('_', ' ')}{times}"
    return Entry(f"event {state}", event.at, (2**31, event.pk), title, by, lines)


def _delivery(row: Delivery, ticket: Ticket) -> Entry:
    """On the page of its sender, or on its own."""
    own, status = row.ticket, row.ticket.status.lower()
    fields = row.fields | dict.fromkeys(row.secrets, HIDDEN)
    lines = [
        *([f"It last failed with {row.error}."] if row.error else []),
        *_arguments({name: value for name, value in fields.items() if value is not None}),
    ]
    title = f"Delivery {row.message}: {status}"
    by = f"{row.kind} to {row.destination}, {status} since {words.clock(own.status_entered_at)}"
    see, stay = (row.sender_id, 0) if own == ticket else (own.pk, 2**31)
    return Entry(f"delivery {status}", own.created_at, (stay, row.pk), title, by, lines, see=see)


def _note(note: Note) -> Entry:
    if note.action.startswith("task "):
        return _task_change(note)
    title = note.action.replace("-", " ").capitalize() or "Note"
    lines = [*([note.text] if note.text else []), *_arguments(note.arguments)]
    return Entry("note", note.at, (2**31, note.pk), title, f"by {note.actor}", lines)


def _task_change(note: Note) -> Entry:
    """In the words of the task's story, and with what only staff are told."""
    about = note.arguments or {}
    lines = [
        *(text.format(about[key]) for key, text in TASK_DETAILS.items() if about.get(key)),
        *(text.format(words.listed(about[key])) for key, text in MAILS.items() if about.get(key)),
    ]
    said = TASK_FAILURES.get(note.action) or change_in_words(note.action, about)
    kind = "note attention" if note.action in TASK_FAILURES else "note"
    title = f"Task: {said}"
    if note.action == opening.OPENED:  # Whoever made the step did not choose whom it is for.
        title, lines = "Task opened", [*([f"{said}."] if said != "Opened" else []), *lines]
    return Entry(kind, note.at, (2**31, note.pk), title, f"by {note.actor}", lines)


def _arguments(arguments: dict[str, Any] | None) -> list[str]:
    return [f"{name.capitalize()}: {value}" for name, value in (arguments or {}).items()]
