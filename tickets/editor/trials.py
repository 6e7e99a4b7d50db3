"""Try-it and drawn paths: passes that run outside the web process, and write nothing."""

from datetime import datetime
from typing import Any

import msgspec
from django.http import Http404
from django.utils import timezone
from msgspec import Struct

from blocks.contract import Field, split_queue
from handlers.record import Inputs, Record
from handlers.simulation import Job, Recording, Run, Script, Simulated, simulate_apart
from tickets import registry
from tickets.diagnosis import words
from tickets.editor.checking import compile_for
from tickets.engine import contexts
from tickets.errors import TicketError
from tickets.models import Pass, Ticket

RECENT = 20


class Trial(Struct):
    workspace: str
    inputs: Inputs
    script: Script


def form(queue: str) -> dict[str, Any]:
    """What try-it asks for, with a sample to start from."""
    type_name, status = split_queue(queue)
    declared = registry.get(type_name)
    described = declared.describe()
    now = timezone.now().replace(microsecond=0)
    context: dict[str, Any] = {}
    for field in described.context:
        _put(context, field.name, _sample(field, now))
    context["ticket"] |= {"id": 1, "type": type_name, "status": status, "stay": 1}
    return {
        "fields": [f for f in described.context if f.name not in ("ticket.type", "ticket.status")],
        "actions": described.handler_actions(status),
        "inputs": Inputs(context, declared.setting_values(), now, seed=1),
    }


def recent_tickets(queue: str) -> list[int]:
    type_name, status = split_queue(queue)
    tickets = Ticket.objects.filter(type=type_name, status=status).order_by("-status_entered_at")
    return list(tickets.values_list("pk", flat=True)[:RECENT])


def real_context(queue: str, pk: int) -> dict[str, Any]:
    """A ticket that is in another status is shown as if it had just entered this one."""
    type_name, status = split_queue(queue)
    ticket = Ticket.objects.filter(type=type_name, pk=pk).first()
    if ticket is None:
        raise Http404(f"There is no {type_name} ticket {pk}.")
    declared, note = registry.get(type_name), f"Filled in from ticket {pk}."
    if ticket.status != status:
        note = f"Ticket {pk} is in {ticket.status}. It is tried as if it had just entered {status}."
        ticket.status, ticket.status_entered_at = status, timezone.now()
        ticket.stay, ticket.stay_memory = ticket.stay + 1, None
    (encoded,) = contexts.read(declared, [ticket])
    if isinstance(encoded, TicketError):
        raise encoded
    context = msgspec.json.decode(encoded)
    for field in declared.describe().context:
        if field.secret:
            _put(context, field.name, _sample(field, timezone.now()))
    return {"context": context, "now": timezone.now(), "note": note}


def try_out(queue: str, trial: Trial) -> dict[str, Any]:
    compile_for(queue, trial.workspace)
    result = _run(trial.workspace, Run(trial.inputs, trial.script))
    return told(result.record, trial.inputs.now) | {"path": result.path, "last": result.last}


def drawn_path(row: Pass, workspace: str) -> dict[str, Any]:
    """The words are the record's own. The path is drawn only if a rerun ends the same way."""
    answer = told(row.record, row.inputs.now) | {"path": [], "last": ""}
    if not row.digest:
        return answer | {"caution": "No block ran, so there is no path."}
    result = _run(workspace, Run(row.inputs, Recording(row.record.steps)))
    if _gist(result.record) != _gist(row.record):
        caution = "Run again on its record, this pass goes another way, so no path is drawn."
        return answer | {"caution": caution}
    return answer | {"path": result.path, "last": result.last}


def told(record: Record, now: datetime) -> dict[str, Any]:
    ending = words.ending_in_words(record)
    if record.due_at and record.due_at > now and now.year > 1 and record.due_at.year < 9999:
        ending += f" It is due again in {words.span(now, record.due_at)}."
    return {
        "ending": record.ending,
        "summary": ending,
        "lines": [
            *([f"Intent: “{record.reason}”."] if record.reason else []),
            *map(words.step_in_words, record.steps),
            *(f"Log: {line}" for line in record.log),
        ],
    }


def _run(workspace: str, run: Run) -> Simulated:
    return simulate_apart(Job(workspace, registry.contract(), [run]))[0]


def _gist(record: Record) -> tuple[Any, ...]:
    return record.ending, record.reason, record.error_code, list(map(type, record.steps))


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


def _put(context: dict[str, Any], path: str, value: Any) -> None:
    *parents, name = path.split(".")
    for parent in parents:
        context = context.setdefault(parent, {})
    context[name] = value
