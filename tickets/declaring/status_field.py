"""`status_field`: a column of the subject that follows its ticket's status."""

from collections import defaultdict
from typing import Any, cast

from django.db.models import Case, Exists, F, OuterRef, Value, When
from django.db.models.expressions import DatabaseDefault

_followed_by: dict[Any, set[str]] = defaultdict(set)
"""For each such field, the names of the ticket types that it follows."""


def follow(field: Any, type_name: str) -> None:
    """Have `save()` leave the column alone in rows that have a ticket of this type. Otherwise,
    saving a copy that was read before a move would put the old status back."""
    if field not in _followed_by:
        own_pre_save = field.pre_save

        def pre_save(row: Any, add: bool) -> Any:
            value = own_pre_save(row, add)
            if add:
                return value
            tickets = field.model._meta.get_field("ticket").related_model._base_manager
            linked = Exists(tickets.filter(pk=OuterRef("ticket"), type__in=_followed_by[field]))
            if isinstance(value, DatabaseDefault):  # SQL has no DEFAULT inside a CASE.
                value = cast(Any, value).expression
            otherwise = value if hasattr(value, "resolve_expression") else Value(value, field)
            return Case(When(linked, then=F(field.name)), default=otherwise, output_field=field)

        field.pre_save = pre_save
    _followed_by[field].add(type_name)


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
