"""`status_field`: a column of the subject that follows its ticket's status."""

import logging
from collections import defaultdict
from typing import Any, cast

from django.db.models import Case, Exists, F, OuterRef, Value, When
from django.db.models.expressions import DatabaseDefault
from django.db.models.signals import post_init

logger = logging.getLogger(__name__)

_followed_by: dict[Any, set[str]] = defaultdict(set)
"""For each such field, the names of the ticket types that it follows."""


def follow(model: Any, name: str, type_name: str) -> None:
    """Have `save()` leave the column alone in rows that have a ticket of this type. Otherwise,
    saving a copy that was read before a move would put the old status back."""
    field = model._meta.get_field(name)

    def note_the_status(instance: Any, **_: Any) -> None:
        instance._state.status_when_read = instance.__dict__.get(name)

    post_init.connect(note_the_status, model, weak=False, dispatch_uid=(__name__, name))
    if field not in _followed_by:
        own_pre_save = field.pre_save

        def pre_save(row: Any, add: bool) -> Any:
            value = own_pre_save(row, add)
            if add:
                return value
            tickets = field.model._meta.get_field("ticket").related_model._base_manager
            linked = Exists(tickets.filter(pk=OuterRef("ticket"), type__in=_followed_by[field]))
            # A value that the row was read with can be told from an assigned one, and is no news.
            if isinstance(value, str) and value != getattr(row._state, "status_when_read", value):
                _warn_if_ignored(row, field, value, linked)
            if isinstance(value, DatabaseDefault):  # SQL has no DEFAULT inside a CASE.
                value = cast(Any, value).expression
            otherwise = value if hasattr(value, "resolve_expression") else Value(value, field)
            return Case(When(linked, then=F(field.name)), default=otherwise, output_field=field)

        field.pre_save = pre_save
    _followed_by[field].add(type_name)


def _warn_if_ignored(row: Any, field: Any, value: str, linked: Exists) -> None:
    stored = field.model._base_manager.filter(linked, pk=row.pk).exclude(**{field.name: value})
    for kept in stored.values_list(field.name, flat=True):
        message = "save() left %s of row %s as %r, and not %r: it follows the ticket. Use act()."
        logger.warning(message, field, row.pk, kept, value, stack_info=True)
    row._state.status_when_read = value


def unlisted(field: Any, statuses: list[str]) -> list[str]:
    """The statuses that the field's `choices` lack, and that the project's forms would refuse."""
    choices = {value for value, _ in field.flatchoices}
    return [status for status in statuses if choices and status not in choices]


def problem(model: Any, name: str, statuses: list[str]) -> str | None:
    """Why this field of the model cannot hold these statuses, if it cannot."""
    fields = {field.name: field for field in model._meta.concrete_fields}
    field = fields.get(name)
    if field is None or field.get_internal_type() not in ("CharField", "SlugField", "TextField"):
        return f"status_field {name!r} is no text field of {model._meta.label}"
    if "ticket" not in fields or fields["ticket"].model is not field.model:
        return f"status_field {name!r} must be in the same table as the field `ticket`"
    longest = max(statuses, key=len)
    if field.max_length and len(longest) > field.max_length:
        return f"status_field {name!r} has no room for {longest!r}"
    return None
