"""An action's `form=`: a developer's Django form, which makes the arguments of what a user gives.

The engine runs it for every call by a user, so what it refuses on a page it refuses in the API.
"""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from uuid import UUID

import msgspec
from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ImproperlyConfigured
from django.db.models import Model, QuerySet
from django.utils.datastructures import MultiValueDict
from django.utils.duration import duration_iso_string

from blocks.contract import Field
from blocks.renames import renamed
from tickets.declaring import arguments
from tickets.errors import BadArguments

if TYPE_CHECKING:
    from tickets.models import Ticket


class Typed(MultiValueDict[str, Any]):
    """What a browser has posted, by the names of a form's inputs. Any other mapping of arguments
    has one value for each field."""


class Invalid(BadArguments):
    """What a user gave has not passed the form."""

    def __init__(self, problems: Mapping[str, list[str]]) -> None:
        sentences = (
            text if name == NON_FIELD_ERRORS else f"{name}: {text}"
            for name, texts in problems.items()
            for text in texts
        )
        super().__init__("bad_arguments", " ".join(sentences))
        self.fields = dict(problems)


def mistake_in(form: Any, permission: str | None) -> str:
    if not (
        isinstance(form, type) and issubclass(form, forms.Form | forms.ModelForm) and permission
    ):
        return "must be a Django form's class, and needs a permission"
    if any(isinstance(each, forms.FileField) for each in vars(form)["base_fields"].values()):
        return "has a field for a file, which no argument can hold"
    return ""


def is_for_one_ticket(form: type[forms.BaseForm]) -> bool:
    return not {"subject", "ticket"}.isdisjoint(inspect.signature(form).parameters)


def make(
    form: type[forms.BaseForm], data: Any, ticket: Ticket | None, subject: Model | None, user: Any
) -> forms.BaseForm:
    """The form, given those of `subject`, `ticket` and `user` that its `__init__` names."""
    known = {"subject": _copy(subject), "ticket": _copy(ticket), "user": user}
    wanted = inspect.signature(form).parameters
    made = form(data=data, **{name: value for name, value in known.items() if name in wanted})
    made.prefix = None
    return made


def _copy(row: Any) -> Any:
    """A form gets a copy, since a ModelForm writes into its instance while it validates."""
    if row is None:
        return None
    twin = object.__new__(type(row))
    vars(twin).update(row.__getstate__())
    return twin


def arguments_from(
    own: type[forms.BaseForm],
    declared: Sequence[Field],
    given: Mapping[str, Any],
    ticket: Ticket,
    subject: Model | None,
    user: Any,
) -> dict[str, Any]:
    """The action's parsed arguments. Raises `Invalid`."""
    if isinstance(given, Typed):
        form = make(own, given, ticket, subject, user)
    else:
        values = renamed(given, declared, flat=True)
        form = make(own, values, ticket, subject, user)
        _take_values(form, values)
    if not form.is_valid():
        secret = {each.name for each in declared if each.secret}
        raise Invalid(
            {
                # Django's messages quote a wrong choice.
                name: ["This is not valid."] if name in secret else [str(each) for each in errors]
                for name, errors in form.errors.items()
            }
        )
    for each in declared:
        if not (each.optional or each.name in form.cleaned_data or each.name in form.fields):
            # Nothing that the user could type would mend it.
            raise ImproperlyConfigured(f"{own.__name__} gives no value for {each.name!r}.")
    cleaned = {each.name: _argument(each, form.cleaned_data.get(each.name)) for each in declared}
    try:
        return arguments.parse(declared, cleaned)
    except BadArguments as error:
        named = {n: [t.removeprefix(f"{n}: ") for t in texts] for n, texts in error.fields.items()}
        raise Invalid(named or {str(NON_FIELD_ERRORS): [error.detail]}) from None


class _Value(forms.Widget):
    """Reads a field's one value, where its own widget would look for the inputs of a page."""

    def __init__(self, value: Any) -> None:
        super().__init__()
        self.value = value

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        return self.value


def _take_values(form: forms.BaseForm, values: Mapping[str, Any]) -> None:
    """Have the form read a program's values as the text that its fields expect."""
    if unknown := values.keys() - form.fields.keys():
        raise Invalid({NON_FIELD_ERRORS: [f"Nothing is named {min(unknown)[:100]!r} here."]})
    for name, field in form.fields.items():
        value = values.get(name)
        try:
            arguments.require_usable(value, "It", allow_nul=False)
            text = _as_text(field, msgspec.to_builtins(value, enc_hook=_key))
        except BadArguments as error:
            raise Invalid({name: [error.detail]}) from None
        field.widget, field.localize = _Value(text), False


def _as_text(field: forms.Field, value: Any) -> Any:
    if value is None:
        return None
    if isinstance(field, forms.JSONField):
        return msgspec.json.encode(value).decode()
    if isinstance(field, forms.BooleanField):
        if not isinstance(value, bool):  # Django takes "no" for true.
            raise BadArguments("bad_arguments", "Give true or false.")
        return value
    several = forms.MultipleChoiceField, forms.ModelMultipleChoiceField, forms.MultiValueField
    if isinstance(field, several):
        if not isinstance(value, list | tuple):
            raise BadArguments("bad_arguments", "Give a list.")
        return [str(each) for each in value]
    if isinstance(value, dict | list | tuple):
        raise BadArguments("bad_arguments", "Give one text or number.")
    return str(value)


def _key(value: Any) -> Any:
    return value.pk if isinstance(value, Model) else str(value)


def _argument(field: Field, value: Any) -> Any:
    """A cleaned value as the declared argument takes it."""
    if value is None or value == "":
        return None
    if isinstance(value, QuerySet | list | tuple) and field.type == "list":
        return [each.pk if isinstance(each, Model) else each for each in value]
    if isinstance(value, Model):
        value = value.pk
    if field.type == "text" and field.format != "date":
        if isinstance(value, date | time):
            return value.isoformat()
        if isinstance(value, timedelta):
            return duration_iso_string(value)
    if isinstance(value, int | float | Decimal | UUID) and not isinstance(value, bool):
        if field.type == "text":
            return str(value)
        if field.type == "number" and isinstance(value, Decimal):
            return int(value) if value == value.to_integral_value() else float(value)
    return value
