"""What try-it starts from: a made-up ticket, or a copy of a real one with its secrets hidden."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec
from django.http import Http404
from django.utils import timezone

from blocks.contract import Field, TicketType, split_queue
from blocks.process import events_in
from handlers.record import Inputs
from handlers.simulation import offers_for_action, offers_for_call
from tickets.declaring import registry
from tickets.declaring.secrets import shown_context
from tickets.engine import addresses, calendars, contexts, settings
from tickets.errors import TicketError
from tickets.models import Ticket

RECENT = 20
_FIXED = ("ticket.type", "ticket.status")


def form(queue: str) -> dict[str, Any]:
    """What try-it asks for, with a sample of each."""
    type_name, status = split_queue(queue)
    declared = registry.get(type_name)
    described = declared.describe()
    now = timezone.now().replace(microsecond=0)
    context = _filled({}, described.context, now)
    context["ticket"] |= {"id": 1, "type": type_name, "status": status, "stay": 1}
    if declared.tasks:
        context["ticket"]["people"]["link"] = addresses.of_task(1)
    if declared.needs_key:
        context["ticket"]["key"] = "sample"
    child_ends = (
        end for name in described.children for end in _ends(registry.get(name).describe())
    )

    def shape(name: str, fields: tuple[Field, ...]) -> dict[str, Any]:
        return {"name": name, "fields": fields, "sample": _filled({}, fields, now)}

    return {
        "fields": [field for field in described.context if field.name not in _FIXED],
        "actions": [
            {
                "name": each.name,
                "outcome": each.outcome,
                "moves": bool(each.target),
                "offers": offers_for_action(each),
            }
            for each in described.handler_actions(status)
        ],
        "operations": [
            shape(o.name, o.result) | {"offers": offers_for_call(o)} for o in described.operations
        ],
        "events": [shape(event.name, event.fields) for event in events_in(described, status)],
        "childEnds": list(dict.fromkeys(child_ends)),
        "inputs": Inputs(
            context, calendars.without_editions(settings.values(declared)), now, seed=1
        ),
    }


def _ends(child: TicketType) -> list[str]:
    """The names under which a parent counts the ends of such children."""
    finished = {each.name for each in child.statuses if each.final or each.resting}
    return [a.outcome or a.target for a in child.actions if a.target and a.target in finished]


def recent_tickets(queue: str) -> list[dict[str, Any]]:
    type_name, status = split_queue(queue)
    declared = registry.get(type_name)
    tickets = Ticket.objects.filter(type=type_name, status=status).order_by("-status_entered_at")
    ids = list(tickets.values_list("pk", flat=True)[:RECENT])
    labels = {}
    if declared.subjects is not None:
        subjects = declared.subjects.filter(ticket__in=ids).values_list("ticket", "pk")
        labels = {ticket: f"{declared.subject_name} {pk}" for ticket, pk in subjects}
    return [{"id": pk, "label": labels.get(pk, "")} for pk in ids]


def real_context(queue: str, pk: int) -> dict[str, Any]:
    """A ticket that is in another status is shown as if it had just entered this one."""
    type_name, status = split_queue(queue)
    ticket = Ticket.objects.filter(type=type_name, pk=pk).first()
    if ticket is None:
        raise Http404(f"There is no {type_name} ticket {pk}.")
    declared, note, now = registry.get(type_name), f"Filled in from ticket {pk}.", timezone.now()
    if ticket.status != status:
        note = f"Ticket {pk} is in {ticket.status}. It is tried as if it had just entered {status}."
        ticket.status, ticket.status_entered_at = status, now
        ticket.stay, ticket.stay_memory = ticket.stay + 1, None
    (encoded,) = contexts.read(declared, [ticket])
    if isinstance(encoded, TicketError):
        raise encoded
    described = declared.describe()
    context = shown_context(described, msgspec.json.decode(encoded))
    # The word that hides a secret is no number, date or amount.
    hidden = [f for f in described.context if f.secret and f.type != "text"]
    return {"context": _filled(context, hidden, now), "now": now, "note": note}


def _filled(values: dict[str, Any], fields: Iterable[Field], now: datetime) -> dict[str, Any]:
    for field in fields:
        *parents, name = field.name.split(".")
        holder = values
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[name] = _sample(field, now)
    return values


def _sample(field: Field, now: datetime) -> Any:
    samples = {
        "text": "",
        "number": 0,
        "boolean": False,
        "datetime": now,
        "money": {"amount": "10.00", "currency": "EUR"},
        "list": [],
        "json": {},
    }
    return field.values[0] if field.values else None if field.optional else samples[field.type]
