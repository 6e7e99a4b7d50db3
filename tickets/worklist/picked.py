"""The arguments of a step, in the words of the developer's form through which they came."""

import logging
from dataclasses import replace
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.choices import flatten_choices

from blocks.contract import Field
from tickets.declaring import own_forms
from tickets.worklist.items import Item
from tickets.worklist.values import Value

logger = logging.getLogger(__name__)


def fields_of(form: Any, item: Item, user: Any) -> dict[str, forms.Field]:
    """As the user who made the step would get them today, since `__init__` may set choices."""
    subject = None if item.type.subjects is None else item.subject
    if user is not None and item.subject is not None:
        try:
            return own_forms.make(form, None, item.ticket, subject, user).fields
        except Exception:  # It was written for a subject in another status.
            logger.debug("%s cannot be made for task %s", form, item.id, exc_info=True)
    return dict(form.base_fields)


def as_picked(value: Value, argument: Field, field: forms.Field | None) -> Value:
    if field is None:
        return value
    if field.label and not argument.label:
        value = replace(value, label=str(field.label))
    if argument.choices or not isinstance(field, forms.ChoiceField):
        return value
    keys = [str(each) for each in (value.value if value.type == "list" else [value.value])]
    labels = _labels(field, keys)
    return replace(value, text=", ".join(str(labels.get(key, key)) for key in keys))


def _labels(field: Any, keys: list[str]) -> dict[str, Any]:
    if not isinstance(field, forms.ModelChoiceField):
        choices: Any = flatten_choices(field.choices)
        return {str(key): label for key, label in choices}
    if field.queryset is None:
        return {}
    try:
        rows = list(field.queryset.all().filter(pk__in=keys))
    except (ValueError, TypeError, ValidationError):  # `clean()` has made something else of them.
        return {}
    labels = {str(row.pk): field.label_from_instance(row) for row in rows}
    # What was picked need not be among today's choices.
    others = field.queryset.model._base_manager.filter(pk__in=set(keys) - labels.keys())
    return labels | {str(row.pk): str(row) for row in others}
