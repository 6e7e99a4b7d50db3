"""The part of a context that the blocks of `blocks.tasks` read. A batch costs two queries."""

from collections.abc import Sequence
from typing import Any

from blocks.tasks import CREATION, step_key
from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import addresses
from tickets.engine.tasks.mail import address_of
from tickets.engine.tasks.rights import is_held
from tickets.models import Step, Task, Ticket


def people(ticket_type: TicketType, tickets: Sequence[Ticket]) -> dict[int, dict[str, Any]]:
    """Each ticket's `ticket.people`, by its id."""
    ids, names = [ticket.pk for ticket in tickets], registry.names(ticket_type.name)
    steps = [CREATION, *(name for name, each in ticket_type.actions.items() if each.permission)]
    made = Step.objects.filter(ticket__in=ids).select_related("user").order_by("pk")
    makers = {(each.ticket_id, names.of("action", each.action)): each.user for each in made}
    found: dict[int, dict[str, Any]] = {
        pk: {"made": {step_key(step): _person(makers.get((pk, step))) for step in steps}}
        for pk in ids
    }
    if ticket_type.tasks:
        held = Task.objects.filter(is_held(), pk__in=ids).select_related("assignee")
        holders = {(each.pk, each.stay): each.assignee for each in held}
        for ticket in tickets:
            holder = _person(holders.get((ticket.pk, ticket.stay)))
            found[ticket.pk] |= {"assignee": holder, "link": addresses.of_task(ticket.pk)}
    return found


def holder_name(ticket: Ticket) -> str:
    """The assignee's name, as a context would have it now."""
    row = Task.objects.filter(is_held(), pk=ticket.pk, stay=ticket.stay).first()
    return _person(row and row.assignee)["name"]


def _person(user: Any) -> dict[str, str]:
    return {"name": str(user.get_username()) if user else "", "mail": address_of(user)}
