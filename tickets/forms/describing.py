"""An action's fields as plain data, for a front end that draws its own form."""

from typing import Any

import msgspec
from django import forms
from django.db.models import Model
from django.utils.choices import flatten_choices

from blocks.contract import Field
from tickets.declaring.actions import DeclaredAction
from tickets.forms.action_form import ActionForm
from tickets.forms.fields import label_of
from tickets.models import Ticket

_KINDS: tuple[tuple[Any, Any, Any], ...] = (
    (forms.BooleanField, "boolean", None),
    ((forms.FloatField, forms.DecimalField), "number", None),
    (forms.IntegerField, "number", "whole"),
    (forms.DateTimeField, "datetime", None),
    (forms.DateField, "text", "date"),
    (forms.JSONField, "json", None),
    ((forms.MultipleChoiceField, forms.ModelMultipleChoiceField), "list", None),
    (forms.MultiValueField, "list", None),
)
"""The type and format of Django's fields, with subclasses before their bases."""


def describe(ticket: Ticket, action: DeclaredAction, user: Any) -> list[dict[str, Any]]:
    """What this user may give as the action's `arguments`. Each has `name`, `label`, `help`,
    `type`, `format`, `currency`, `minimum`, `maximum`, `required`, `secret`, `choices` and
    `initial`."""
    if action.form is None:
        return [_described(each) for each in action.spec.arguments]
    made = ActionForm(action, ticket, user)
    found = []
    for bound in made.form:
        if bound.field.disabled:
            continue
        declared = _as_declared(bound)
        described = _described(declared)
        if not declared.secret:
            described["initial"] = msgspec.to_builtins(bound.initial, enc_hook=_plain)
        found.append(described)
    return found


def _described(field: Field) -> dict[str, Any]:
    choices = {} if field.secret else field.labels
    return {
        "name": field.name,
        "label": label_of(field),
        "help": field.help,
        "type": field.type,
        "format": field.format or None,
        "currency": field.currency or None,
        "minimum": _bound(field, field.minimum),
        "maximum": _bound(field, field.maximum),
        "required": not field.optional,
        "secret": field.secret,
        "choices": [{"value": value, "label": label} for value, label in choices.items()],
        "initial": None,
    }


def _bound(field: Field, bound: Any) -> str | None:
    """As text, which keeps an amount exact."""
    return None if bound is msgspec.UNSET or field.secret else str(bound)


def _as_declared(bound: forms.BoundField) -> Field:
    field: Any = bound.field
    text: Any = ("text", "long" if isinstance(field.widget, forms.Textarea) else None)
    kind, narrower = next((rest for base, *rest in _KINDS if isinstance(field, base)), text)
    choices: Any = flatten_choices(getattr(field, "choices", ()))
    return Field(
        bound.name,
        kind,
        str(bound.help_text),
        optional=not field.required,
        secret=isinstance(field.widget, forms.PasswordInput),
        label=str(bound.label),
        choices=[(str(value), label) for value, label in choices if value != ""],
        format=narrower or "",
        minimum=_limit(field, "min_value"),
        maximum=_limit(field, "max_value"),
    )


def _limit(field: forms.Field, name: str) -> Any:
    limit = getattr(field, name, None)
    return msgspec.UNSET if limit is None else limit() if callable(limit) else limit


def _plain(value: Any) -> Any:
    if isinstance(value, Model):
        return str(value.pk)
    return list(value) if hasattr(value, "iterator") else str(value)
