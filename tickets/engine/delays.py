"""What keeps a ticket's outside call from being made at once, in words for staff.

A control that only makes a ticket due must not be taken for a promise that its call is made.
"""

from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime

from blocks.renames import names_of
from handlers.outside.deliveries import DELIVER
from handlers.wire import Limits, line_name, split_line
from tickets.declaring import registry
from tickets.engine import calls, lines
from tickets.models import Delivery, Line, Ticket, Waiter


@dataclass(frozen=True)
class Later:
    """The outcome of a control that was applied, but will not at once do all that staff expect."""

    code: str
    detail: str


def of_call(ticket: Ticket, operation: str, running: Container[str], now: datetime) -> Later | None:
    """Why the ticket's next attempt at this operation will have to wait, if it will."""
    if ticket.paused:
        return Later("paused", "It is paused, so the call is made once it is resumed.")
    if ticket.queue not in running:
        detail = "Its queue has no handler, or is paused, so the call is made once that runs."
        return Later("not_running", detail)
    return _at_line(_line_of(ticket, operation), now)


def of_turn(ticket: Ticket, now: datetime) -> Later | None:
    """What the ticket waits behind, if it does: a service's line, or an earlier delivery."""
    if ticket.last_ending == lines.IN_LINE:
        line = Waiter.objects.filter(ticket=ticket).values_list("line", flat=True).first()
        return _at_line(line, now) or Later("in_line", "Its call is made in its turn.")
    if (own := _delivery(ticket)) and (first := first_ahead(own)):
        return Later("held", f"It is held behind the delivery of ticket {first}, which goes first.")
    return None


def first_ahead(delivery: Delivery) -> int | None:
    """The ticket of the first unsent delivery that this one must follow, if there is one."""
    line = Delivery.objects.filter(sender=delivery.sender_id, destination=delivery.destination)
    ahead = line.filter(ended=False, pk__lt=delivery.pk).order_by("pk")
    return ahead.values_list("ticket", flat=True).first()


def of_recheck(ticket: Ticket, now: datetime) -> Later | None:
    """Why the pass that a recheck brings about will not make the call that the ticket waits for."""
    if calls.awaiting_retry(ticket, now) or calls.stopping_call(ticket):
        return Later("not_tried", "A recheck does not try its call again: “Try now” does.")
    if turn := of_turn(ticket, now):
        return turn
    if calls.has_just_failed(ticket):
        detail = "Its last call failed, and a recheck shortens no wait that its handler has chosen."
        return Later("not_tried", detail)
    return None


def _delivery(ticket: Ticket) -> Delivery | None:
    if not any(each.name == DELIVER for each in registry.get(ticket.type).operations):
        return None
    return Delivery.objects.filter(ticket=ticket).only("sender", "destination").first()


def _line_of(ticket: Ticket, operation: str) -> str | None:
    if own := _delivery(ticket):
        return line_name("destination", own.destination)
    for each in registry.get(ticket.type).operations:
        if each.http and operation in names_of(each):
            return line_name("service", each.http.service)
    return None


def _at_line(name: str | None, now: datetime) -> Later | None:
    if not (line := Line.objects.filter(name=name).first()):
        return None
    flow, service = lines.flow_of(line), split_line(line.name)[1]
    if flow.is_paused(now):
        detail = f"No call goes to {service} until its pause is over, or an operator ends it."
        return Later("service_paused", detail)
    flow.catch_up(now, has_line=line.advance_at is not None)
    if flow.pace or flow.limits != Limits() or line.advance_at:
        return Later("in_line", f"Calls to {service} are limited, so this one is made in its turn.")
    return None
