"""What the inputs of a new ticket become: a subject, by the type's creator, or a column."""

from collections.abc import Mapping
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.db.models import IntegerField, Model

from blocks.renames import renamed
from handlers.record import MAX_MEMORY_BYTES
from handlers.runtime.secrets import Secrets
from tickets.declaring import arguments
from tickets.declaring.types import TicketType
from tickets.errors import BadArguments, TicketError
from tickets.models import Ticket


def from_inputs(ticket_type: TicketType, ticket: Ticket, given: Mapping[str, Any]) -> Model | None:
    """Make an unsaved subject from inputs. For a type with no subject, store them in the ticket."""
    arguments.bounded(given, "inputs", MAX_MEMORY_BYTES)
    inputs = arguments.parse(ticket_type.inputs, given, allow_nul=ticket_type.subjects is None)
    if ticket_type.subjects is None:
        stored = renamed(inputs, ticket_type.inputs, first=True, flat=True)
        ticket.inputs = msgspec.to_builtins(stored) or None
        return None
    if ticket_type.make_subject is None:
        detail = f"A {ticket_type.name} ticket is made from its subject, by its own app."
        raise BadArguments("bad_subject", detail)
    try:
        subject = ticket_type.make_subject(inputs, ticket.parent)
        _refuse_fractions(subject)
        subject.full_clean(exclude=["ticket"])
    except ValidationError as error:
        problems = ValidationError(error.update_error_dict({})).message_dict
        said = (f"{name}: {' '.join(each)}" for name, each in problems.items())
        failure: TicketError = BadArguments(
            "bad_arguments", " ".join(said).replace("__all__: ", "")
        )
    except TicketError as error:
        failure = error
    else:
        return subject
    # A message may quote the value that is wrong, and a spawn's error is kept in a pass's record.
    secrets = Secrets()
    secrets.learn(renamed(given, ticket_type.inputs, flat=True), ticket_type.inputs)
    failure.detail = secrets.hide(failure.detail)
    failure.args = (failure.code, failure.detail)
    raise failure


def _refuse_fractions(subject: Model) -> None:
    """Refuse a fraction in an integer field, which Django's validation would silently cut off."""
    for field in subject._meta.concrete_fields:
        value = getattr(subject, field.attname)
        if isinstance(field, IntegerField) and isinstance(value, float) and not value.is_integer():
            raise ValidationError({field.name: "Enter a whole number."})
