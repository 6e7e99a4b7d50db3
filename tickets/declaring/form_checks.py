"""The system check that an action's own form fits its declared arguments.

A form needs a subject and a user to be made, so only its class is read. Its methods may add fields
and change values. A name that one of them mentions is left to it.
"""

from collections.abc import Iterator
from inspect import isfunction, unwrap
from types import CodeType
from typing import Any

from django import forms
from django.core import checks
from django.db.models import IntegerField

from blocks.contract import Field
from tickets.declaring import registry

_GIVES: tuple[tuple[Any, tuple[str, ...]], ...] = (
    ((forms.JSONField, forms.TypedChoiceField, forms.ComboField), ()),
    (forms.BooleanField, ("boolean",)),
    (forms.IntegerField, ("number", "text", "money with a currency")),
    ((forms.DateTimeField, forms.SplitDateTimeField), ("datetime", "text")),
    (forms.DateField, ('text with format="date"', "text")),
    ((forms.MultipleChoiceField, forms.ModelMultipleChoiceField), ("list",)),
    (forms.ModelChoiceField, ("number", "text")),
    ((forms.CharField, forms.ChoiceField, forms.TimeField, forms.DurationField), ("text",)),
)
"""The arguments that can take the value of Django's fields, with subclasses before their bases.
With none, it is not known."""


@checks.register()
def check_forms(**_: Any) -> list[checks.CheckMessage]:
    return [
        checks.CheckMessage(
            checks.ERROR if is_certain else checks.WARNING,
            f"In ticket type {each.name!r}, the form of {name!r} {what}.",
            id="tickets.E007" if is_certain else "tickets.W007",
        )
        for each in registry.types()
        for name, action in each.actions.items()
        if action.form
        for is_certain, what in _mismatches(action.form, action.spec.arguments)
    ]


def _mismatches(form: Any, declared: tuple[Field, ...]) -> Iterator[tuple[bool, str]]:
    own = (each for each in form.__mro__ if not _is_djangos(each))
    methods = {name: f for each in own for name, f in vars(each).items() if isfunction(f)}
    mentioned = {name.removeprefix("clean_") for name in methods}
    mentioned.update(text for f in methods.values() for text in _texts(unwrap(f).__code__))
    fields = {name: f for name, f in form.base_fields.items() if name not in mentioned}
    for argument in declared:
        name = argument.name
        if name in fields:
            kinds = _kinds(fields[name])
            if kinds and argument.type != "json" and _kind(argument) not in kinds:
                given = f"has the {type(fields[name]).__name__} {name!r}"
                yield not methods, f"{given}, whose argument must be {' or '.join(kinds)}"
        elif name not in mentioned:
            known = ", ".join(form.base_fields) or "none"
            yield not methods, f"has no field for the argument {name!r}. Its fields are {known}"
    taken = {each.name for each in declared}
    for name, field in fields.items():
        is_confirmation = type(field) is forms.BooleanField and field.required
        if not (name in taken or field.disabled or is_confirmation):
            yield False, f"has the field {name!r}, whose value is lost. Add it to arguments="


def _kinds(field: Any) -> tuple[str, ...]:
    if not _is_djangos(type(field)):
        return ()
    if type(field) is forms.ModelChoiceField and field.queryset is not None:
        key = field.queryset.model._meta.pk
        if not (key.is_relation or isinstance(key, IntegerField)):
            return ("text",)
    return next((kinds for base, kinds in _GIVES if isinstance(field, base)), ())


def _kind(argument: Field) -> str:
    if argument.format == "date":
        return 'text with format="date"'
    return "money with a currency" if argument.currency else argument.type


def _is_djangos(kind: type) -> bool:
    return kind.__module__.startswith("django.")


def _texts(constant: Any) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, CodeType):
        yield from _texts(constant.co_consts)
    elif isinstance(constant, tuple | frozenset):
        for each in constant:
            yield from _texts(each)
