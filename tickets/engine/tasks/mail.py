"""The mails about a task. They are deliveries of its ticket, which no type has to declare."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from blocks.contract import Field, Message
from tickets.declaring import registry
from tickets.engine import addresses, signals
from tickets.engine.subjects import read_subjects
from tickets.engine.tasks.opening import subject_or_inputs
from tickets.engine.tasks.titles import title
from tickets.models import Ticket

DESTINATION = "mail"
_FIELDS = (Field("to"), Field("subject"), Field("body"))
REMINDER = Message("task-reminder", DESTINATION, _FIELDS, "mail")
ESCALATION = Message("task-escalation", DESTINATION, _FIELDS, "mail")

_WORDS = {
    REMINDER: ("Reminder", "This task is still waiting for you"),
    ESCALATION: ("Escalated", "This task has been escalated to you"),
}


def address_of(user: Any) -> str:
    """A user's mail address, or empty."""
    field = user.get_email_field_name() if hasattr(user, "get_email_field_name") else "email"
    return str(getattr(user, field, "") or "").strip()


def send(
    message: Message,
    ticket: Ticket,
    users: Sequence[Any],
    now: datetime,
    *,
    due_at: datetime | None,
    text: str = "",
) -> None:
    """Mail each of the users who has an address. The ticket must be locked."""
    if not (recipients := dict.fromkeys(filter(None, map(address_of, users)))):
        return
    ticket_type = registry.get(ticket.type)
    subject = read_subjects(ticket_type, [ticket.pk]).get(ticket.pk)
    about = subject_or_inputs(ticket_type, ticket, subject)
    with transaction.atomic():  # A query that fails in the application's title must spoil no more.
        name = title(ticket_type, ticket.status, ticket, about)
        transaction.set_rollback(True)
    heading, opening = _WORDS[message]
    zone = timezone.get_default_timezone()
    due = f"Due: {due_at.astimezone(zone):%Y-%m-%d %H:%M %Z}" if due_at else ""
    paragraphs = (f"{opening}: {name}", text, due, addresses.of_task(ticket.pk))
    letter = {"subject": f"{heading}: {name}", "body": "\n\n".join(filter(None, paragraphs))}
    asked = [(message, {"to": each, **letter}) for each in recipients]
    signals.deliveries_asked.send(None, ticket=ticket, deliveries=asked, now=now)
