"""Giving subjects their new tickets: which objects may have one, and how the link is written."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import DateTimeField, DecimalField, FileField, JSONField, Model

from tickets.declaring.types import TicketType
from tickets.engine import django_internals, inserts, sql
from tickets.errors import TicketError
from tickets.models import Ticket
from tickets.models.tickets import SAVED_EXPRESSIONS

_ATTEMPT = "usher_link_attempt"
"""The attribute of a subject's `_state` that stands for the latest attempt to link it."""


def named(row: Model) -> str:
    return f"{row._meta.label} {row.pk}"


def check_model(ticket_type: TicketType, given: type) -> None:
    """Refuse any class but the model of the type's subjects, its proxies and its children."""
    if ticket_type.subjects is None:
        raise TicketError("bad_subject", f"A {ticket_type.name} ticket has no subject.")
    wanted = ticket_type.subjects.model._meta
    if not issubclass(given, wanted.concrete_model or wanted.model):
        detail = f"A {ticket_type.name} ticket is for a {wanted.label}, and not a {given.__name__}."
        raise TicketError("bad_subject", detail)


def check_kind(ticket_type: TicketType, subjects: Sequence[Any]) -> None:
    """Refuse objects of another model, and one that is listed twice."""
    for given in {type(subject) for subject in subjects}:
        check_model(ticket_type, given)
    seen = set()
    for subject in subjects:
        if (identity := (subject.pk,) if _has_pk(subject.pk) else id(subject)) in seen:
            raise TicketError("bad_subject", f"{named(subject)} is given twice.")
        seen.add(identity)


def take(ticket_type: TicketType, subjects: Sequence[Any]) -> None:
    """Lock the stored rows of an application's objects, and refuse any that cannot have a ticket.
    If the transaction is then rolled back, the objects become as they were."""
    assert ticket_type.subjects is not None
    # A new object may have a stored row's id. Its `save()` would replace that row, link and all.
    holder = ticket_type.subjects.model._meta.get_field("ticket").model
    key = holder._meta.pk
    identified = [
        (pk if isinstance(pk, tuple) else key.to_python(pk), subject)
        for subject in subjects
        if _has_pk(pk := getattr(subject, key.attname))
    ]
    if identified:
        rows = holder._base_manager.filter(pk__in=[pk for pk, _ in identified]).order_by("pk")
        stored = {row.pk: row for row in rows.select_for_update()}
        for pk, subject in identified:
            _refuse_unless_free(ticket_type, subject, stored.get(pk))
    names = {model: _set_by_linking(ticket_type, model) for model in set(map(type, subjects))}
    before = [
        (row, row._state.adding, {n: row.__dict__[n] for n in names[type(row)] if n in vars(row)})
        for row in subjects
    ]
    attempt = object()
    for subject in subjects:
        setattr(subject._state, _ATTEMPT, attempt)
    django_internals.on_rollback(connection, partial(_put_back, attempt, before))


def link(ticket_type: TicketType, pairs: Sequence[tuple[Ticket, Any]], by_save: bool) -> None:
    """Insert the new subjects with their tickets. For the stored ones, which must be locked and
    have no ticket, write only the link and the `status_field`."""
    assert ticket_type.subjects is not None
    model, column = ticket_type.subjects.model, ticket_type.status_field
    stored, in_bulk = [], []
    for ticket, subject in pairs:
        subject.ticket = ticket
        if column:
            setattr(subject, column, ticket.status)
        if not subject._state.adding:
            stored.append(subject)
        elif by_save or _has_several_tables(subject):
            # An id that was free a moment ago may be another transaction's by now, and unless the
            # field has a default, Django would then update that row.
            chosen = _has_pk(subject.pk) and not subject._meta.pk.has_default()
            subject.save(**({"force_insert": True} if chosen else {}))
            if column and getattr(subject, column) != ticket.status:  # Its `save()` changed it.
                setattr(subject, column, ticket.status)
                stored.append(subject)
        else:
            in_bulk.append(subject)
    if in_bulk:
        inserts.bulk_create(model, in_bulk)
    sql.update_each(stored, [model._meta.get_field(name) for name in ("ticket", column) if name])


def _refuse_unless_free(ticket_type: TicketType, subject: Any, stored: Any) -> None:
    if stored is None:
        if not subject._state.adding:
            raise TicketError("not_found", f"{named(subject)} has been deleted.")
    elif stored.ticket_id is not None:
        raise TicketError("has_ticket", f"{named(stored)} has a ticket already.")
    elif subject._state.adding:
        detail = f"{named(stored)} exists, and a new object would replace it. Give the stored row."
        raise TicketError("bad_subject", detail)
    else:
        if subject._meta.concrete_model is not stored._meta.concrete_model:
            stored = type(subject)._base_manager.using(DEFAULT_DB_ALIAS).get(pk=subject.pk)
        ignored = ("ticket", ticket_type.status_field)
        fields = (f for f in subject._meta.concrete_fields if f.name not in ignored)
        # Nothing tells an unsaved change from an old copy. Writing the object could undo someone
        # else's edit, and not writing it could lose the caller's.
        if names := [field.name for field in fields if _differs(field, subject, stored)]:
            raise TicketError(
                "unsaved_changes",
                f"{named(subject)} differs from its stored row in {', '.join(names)}."
                " Call its save() or its refresh_from_db() first.",
            )


def _differs(field: Any, subject: Model, stored: Model) -> bool:
    """Whether saving the subject would change this field of its stored row."""
    if field.generated or field.attname not in subject.__dict__:
        return False
    ours, theirs = getattr(subject, field.attname), getattr(stored, field.attname)
    if hasattr(ours, "resolve_expression"):
        return ours is not getattr(subject._state, SAVED_EXPRESSIONS, {}).get(field.attname)
    if isinstance(field, FileField):
        return (ours.name or "") != (theirs.name or "") or bool(ours and not ours._committed)
    try:
        if isinstance(field, JSONField):  # As text, since Python's `==` takes false for 0.
            ours, theirs = (_plain_json(each, field.encoder) for each in (ours, theirs))
            return bool(ours != theirs)
        if ours == theirs:
            return False
        if isinstance(field, DecimalField) and None not in (ours, theirs):
            # The database rounds to the column's places, and each breaks a tie in its own way.
            half = Decimal(5).scaleb(-field.decimal_places - 1)
            return bool(abs(field.get_prep_value(ours) - field.get_prep_value(theirs)) > half)
        return bool(_as_sent(field, ours) != _as_sent(field, theirs))
    except (ArithmeticError, TypeError, ValueError, ValidationError):  # A value of another type.
        return True


def _as_sent(field: Any, value: Any) -> Any:
    # In the hour that a zone repeats, a time is unequal to every time of another zone.
    if isinstance(value, datetime) and value.tzinfo and isinstance(field, DateTimeField):
        value = value.astimezone(UTC)
    return field.get_db_prep_save(value, connection)


def _plain_json(value: Any, encoder: Any) -> str:
    # PostgreSQL sorts an object's keys, and gives 1e20 back as an integer.
    def number(text: str) -> float:
        return int(float(text)) if float(text).is_integer() else float(text)

    return json.dumps(
        json.loads(json.dumps(value, cls=encoder), parse_float=number), sort_keys=True
    )


def _has_pk(pk: Any) -> bool:
    parts = pk if isinstance(pk, tuple) else (pk,)
    return not any(each is None or hasattr(each, "resolve_expression") for each in parts)


def _has_several_tables(subject: Any) -> bool:
    return bool(subject._meta.concrete_model._meta.parents)


def _set_by_linking(ticket_type: TicketType, model: Any) -> list[str]:
    """The attributes that `link` may set: the link, the status, and the id in each table."""
    ids = [field.attname for field in model._meta.concrete_fields if field.primary_key]
    return ["ticket_id", *ids, *filter(None, [ticket_type.status_field])]


def _put_back(attempt: object, before: Sequence[tuple[Any, bool, dict[str, Any]]]) -> None:
    for subject, adding, values in before:
        # Whatever holds on to the commit hooks delays this call, perhaps until after a retry.
        if getattr(subject._state, _ATTEMPT) is not attempt:
            continue
        subject.ticket = None
        subject.__dict__.update(values)
        subject._state.adding = adding
        if subject.ticket_id is not None:  # The cached None would hide the ticket that it had.
            subject._meta.get_field("ticket").delete_cached_value(subject)
