"""Hiding secret fields in the contexts and payloads that the backend stores or shows.

The runtime hides them in a pass's own record.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from blocks.contract import Field, TicketType
from handlers.runtime.secrets import Secrets, with_field_hidden
from tickets.declaring import registry


def shown_payload(type_name: str, event: str, payload: Any) -> Any:
    """A copy of an event's payload with its secret fields hidden."""
    ticket_type = registry.find(type_name)
    names = registry.names(type_name)
    declared = ticket_type and ticket_type.events.get(names.of("event", event))
    payload = names.values("event", event, payload)
    return _hidden(payload, declared.fields if declared else (), Secrets())


def context_has_secrets(ticket_type: TicketType) -> bool:
    return any(field.secret for field in (*ticket_type.context, *_answer_fields(ticket_type)))


def shown_context(ticket_type: TicketType, context: dict[str, Any]) -> dict[str, Any]:
    """A copy of a context with each secret hidden: in its field, in the inbox, in the notes on
    calls and events, and wherever memory holds its text."""
    secrets = Secrets()
    shown = dict(_hidden(context, ticket_type.context, secrets))
    events = {event.name: event.fields for event in ticket_type.events}
    results = {operation.name: operation.result for operation in ticket_type.operations}
    if isinstance(inbox := shown.get("events"), list):
        shown["events"] = [_part(each, "payload", events, "name", secrets) for each in inbox]
    if isinstance(notes := shown.get("stay_memory"), dict):
        for kind, fields in (("event", events), ("operation", results)):
            notes = {k: _part(note, "value", fields, kind, secrets) for k, note in notes.items()}
        shown["stay_memory"] = notes
    kept = ("memory", "stay_memory")
    return shown | {name: secrets.hide(shown[name]) for name in kept if name in shown}


def _answer_fields(ticket_type: TicketType) -> Iterator[Field]:
    yield from (field for event in ticket_type.events for field in event.fields)
    yield from (field for operation in ticket_type.operations for field in operation.result)


def _part(
    holder: Any, part: str, fields: dict[str, tuple[Field, ...]], named_by: str, secrets: Secrets
) -> Any:
    """Hide the secrets in `holder[part]`, whose fields are those of the event or the operation
    that `holder[named_by]` names."""
    if not isinstance(holder, dict) or part not in holder:
        return holder
    declared = fields.get(str(holder.get(named_by)), ())
    return holder | {part: _hidden(holder[part], declared, secrets)}


def _hidden(values: Any, fields: Iterable[Field], secrets: Secrets) -> Any:
    for field in fields:
        if field.secret:
            secrets.learn(values, [field])
            values = with_field_hidden(values, field.name)
    return values
