"""What a task is called, in lists and in mail."""

import logging
from typing import Any

from tickets.declaring.types import TicketType
from tickets.models import Ticket

logger = logging.getLogger(__name__)

MAX_TITLE = 200


def title(ticket_type: TicketType, status: str, ticket: Ticket, subject: Any) -> str:
    """`subject` is as `subject_or_inputs` gives it. A title that fails hides no task."""
    task, declared = ticket_type.tasks.get(status), ""
    if task is not None and subject is not None:
        try:
            if callable(task.title):
                declared = str(task.title(subject) or "")
            else:
                declared = str(task.title or ("" if ticket_type.subjects is None else subject))
        except Exception:
            logger.exception("The title of task %s failed", ticket.pk)
    return declared[:MAX_TITLE].strip() or f"{ticket_type.label} {ticket.key or ticket.pk}"
