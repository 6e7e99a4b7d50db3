"""Serializers for a body and for a query, which refuse what DRF would ignore or guess at."""

import math
from collections.abc import Mapping
from typing import Any

from django.db import models
from django.http import QueryDict
from rest_framework import serializers
from rest_framework.request import Request

from tickets.declaring.arguments import NUMBER_TEXT, is_whole
from tickets.http.formats import untranslated


class Strict(serializers.Serializer[Any]):
    """Refuses a field that it would not write, so that a caller never believes that it did, and a
    value that it would have to guess at, such as 1.9 or "1_0" for an id."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        with untranslated():
            return super().run_validation(data)

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return super().to_internal_value(data)  # Which says what is wrong.
        writable = {name: field for name, field in self.fields.items() if not field.read_only}
        if extra := [name[:100] for name in data if name not in writable]:
            why = f"This cannot be given here. These can: {', '.join(writable) or 'none'}."
            raise serializers.ValidationError({name: [why] for name in extra[:10]})
        doubts = {name: self._doubt(writable[name], data) for name in data}
        if any(doubts.values()):
            raise serializers.ValidationError({name: [why] for name, why in doubts.items() if why})
        return super().to_internal_value(data)

    def _doubt(self, field: Any, data: Mapping[str, Any]) -> str | None:
        return _doubt_about(field, field.get_value(data))


class Filters(Strict):
    """A list's query parameters. One that is mistyped or empty is refused, and does not match every
    row. Only a field that takes a list may be repeated."""

    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for field in fields.values():
            field.required = False
        return fields

    @classmethod
    def read(cls, request: Request) -> dict[str, Any]:
        """The lookups that they ask for, each under its field's `source`."""
        query = request.query_params.copy()
        for paging in ("cursor", "limit"):
            query.pop(paging, None)
        given = cls(data=query, partial=True)
        given.is_valid(raise_exception=True)
        return dict(given.validated_data)

    def _doubt(self, field: Any, data: Mapping[str, Any]) -> str | None:
        if isinstance(data, QueryDict):
            values = data.getlist(field.field_name)
            if len(values) > 1 and not isinstance(field.get_value(data), list):
                return "Give it once."
            if "" in values and not (field.allow_null or getattr(field, "allow_blank", False)):
                return "Give it a value, or leave it out."
        return super()._doubt(field, data)


def checked(serializer: type[serializers.Serializer[Any]], data: Any) -> dict[str, Any]:
    given = serializer(data=data)
    given.is_valid(raise_exception=True)
    return dict(given.validated_data)


def _doubt_about(field: Any, value: Any) -> str | None:
    """What to tell a caller whose value the field would read as something else, if it would."""
    if value is None or value is serializers.empty or value == "":
        return None  # The field knows whether it may be left out.
    if child := getattr(field, "child_relation", None) or getattr(field, "child", None):
        if isinstance(field, serializers.DictField):
            value = list(value.values()) if isinstance(value, Mapping) else []
        elif not isinstance(value, list):
            return "Give a list."
        return next(filter(None, (_doubt_about(child, each) for each in value)), None)
    if _takes_whole_numbers(field):
        return None if is_whole(value) else "Give a whole number, of up to 63 bits."
    if isinstance(field, serializers.DecimalField | serializers.FloatField):
        return None if _is_number(value) else "Write it like 12.50."
    if isinstance(field, serializers.DateTimeField | serializers.DateField | serializers.TimeField):
        return None if str(value).isascii() else "Write it in ISO 8601."
    if isinstance(field, serializers.CharField) and isinstance(value, float):
        return "Give text."  # 1.10 would become "1.1".
    return None


def _is_number(value: Any) -> bool:
    return bool(NUMBER_TEXT.fullmatch(str(value))) and math.isfinite(float(str(value)))


def _takes_whole_numbers(field: Any) -> bool:
    if isinstance(field, serializers.PrimaryKeyRelatedField) and not field.pk_field:
        rows = field.get_queryset()
        return rows is not None and isinstance(rows.model._meta.pk, models.IntegerField)
    return isinstance(getattr(field, "pk_field", field), serializers.IntegerField)
