"""Telling whoever resumes schedules what becomes of the runs that they missed."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from django.contrib import messages
from django.http import HttpRequest
from django.utils import timezone

from tickets.builtin.schedules import outlook
from tickets.desk.operations import NAMED_IN_A_MESSAGE, Operation
from tickets.diagnosis import words
from tickets.errors import TicketError
from tickets.models import Schedule


def foresee(operation: Operation, tickets: Collection[int]) -> dict[int, tuple[str, str]]:
    """Each schedule's name and sentence. Ask beforehand, since a worker catches up at once."""
    if operation.id != "resume":
        return {}
    now, found = timezone.now(), {}
    for row in Schedule.objects.filter(ticket__in=tickets).select_related("ticket"):
        number = outlook.gone_by(row, now)
        then = outlook.catching_up(row, number)
        found[row.ticket_id] = str(row), f"{outlook.missed(number)}. When a worker looks, {then}."
    return found


def tell(
    request: HttpRequest,
    foreseen: Mapping[int, tuple[str, str]],
    tickets: Collection[int],
    outcomes: Sequence[object],
) -> None:
    groups: dict[str, list[str]] = defaultdict(list)
    for pk, outcome in zip(tickets, outcomes, strict=True):
        if pk in foreseen and not isinstance(outcome, TicketError):
            name, sentence = foreseen[pk]
            groups[sentence].append(name)
    for sentence, names in groups.items():
        more = len(names) - NAMED_IN_A_MESSAGE
        whom = words.listed(names[:NAMED_IN_A_MESSAGE] + [f"{more} more"] * (more > 0))
        messages.info(request, f"For {whom}, {sentence}")
