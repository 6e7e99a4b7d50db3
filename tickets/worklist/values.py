"""The fields that a task shows, and the arguments of its earlier steps, for people and programs."""

import logging
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

import msgspec
from django.contrib.auth import get_user_model
from django.core.exceptions import FieldDoesNotExist
from django.db.models import Manager, Model, QuerySet, URLField
from django.db.models.fields.files import FieldFile
from django.utils import formats, timezone
from django.utils.text import capfirst

from blocks.contract import Field
from tickets.declaring import arguments
from tickets.diagnosis.words import as_label
from tickets.engine.users import name_of
from tickets.errors import TicketError
from tickets.forms.fields import label_of
from tickets.worklist.items import Item

logger = logging.getLogger(__name__)

TYPES = ("text", "number", "decimal", "boolean", "date", "datetime", "money", "list", "json")
MAX_LISTED = 100


@dataclass(frozen=True)
class Value:
    name: str
    label: str
    type: str
    """One of `TYPES`."""
    value: Any
    """As JSON."""
    text: str
    """In the active language and time zone. It is empty where there is no value."""
    url: str | None = None
    """Where a file or a web address leads."""


def shown(item: Item) -> list[Value]:
    task = item.type.tasks.get(item.status)
    if task is None or item.subject is None:
        return []
    inputs = {} if item.type.subjects is not None else {f.name: f for f in item.type.inputs}
    return [
        of_field(inputs[name], getattr(item.subject, name)) if name in inputs else _of(item, name)
        for name in task.shows
    ]


def of_field(field: Field, stored: Any) -> Value:
    """A declared field's value, from its JSON."""
    unbounded = msgspec.structs.replace(field, minimum=msgspec.UNSET, maximum=msgspec.UNSET)
    try:
        value = arguments.parse([unbounded], {field.name: stored})[field.name]
    except TicketError:  # It was stored under another declaration.
        value = stored
    if field.format == "date" and isinstance(value, str):
        with suppress(ValueError):
            value = date.fromisoformat(value)
    kind, plain, text = _typed(value)
    if field.choices:
        picked = value if isinstance(value, list) else [value]
        text = ", ".join(field.labels.get(str(each), str(each)) for each in picked)
    return Value(field.name, label_of(field), kind, plain, text)


def _of(item: Item, name: str) -> Value:
    *path, last = name.replace(".", "__").split("__")
    label = as_label(" ".join([*path, last]))
    try:
        holder = item.subject
        for each in path:
            holder = None if holder is None else getattr(holder, each)
        if holder is None:
            return Value(name, label, *_typed(None))
        value = getattr(holder, last)
        if callable(value) and not isinstance(value, Manager):
            value = value()
        kind, plain, text = _typed(value)
        if display := getattr(holder, f"get_{last}_display", None):
            text = str(display() or text)
        if own := _label(holder, last):
            label = capfirst(f"{as_label(' '.join(path))} {own}".strip())
        return Value(name, label, kind, plain, text, _url(holder, last, value))
    except Exception:
        logger.exception("The field %s of task %s failed", name, item.id)
        return Value(name, label, "text", None, "(This could not be read.)")


def _url(holder: Any, name: str, value: Any) -> str | None:
    """Only of the web: an address such as `javascript:` stays text."""
    with suppress(FieldDoesNotExist, ValueError, NotImplementedError):  # A storage may have none.
        if isinstance(value, FieldFile):
            return value.url if urlsplit(value.url).scheme in ("", "http", "https") else None
        if isinstance(holder, Model) and isinstance(holder._meta.get_field(name), URLField):
            return value if str(value).lower().startswith(("http://", "https://")) else None
    return None


def _label(holder: Any, name: str) -> str:
    """A model field's `verbose_name`, or the description that `admin.display` gives."""
    if not isinstance(holder, Model):
        return ""
    try:
        return str(getattr(holder._meta.get_field(name), "verbose_name", ""))
    except FieldDoesNotExist:
        member = getattr(type(holder), name, None)
        return str(getattr(getattr(member, "fget", member), "short_description", ""))


def _typed(value: Any) -> tuple[str, Any, str]:
    match value:
        case None:
            return "text", None, ""
        case bool():
            return "boolean", value, "Yes" if value else "No"
        case int() | float() if math.isfinite(value):
            return "number", value, formats.localize(value)
        case Decimal():
            return "decimal", f"{value:f}", formats.localize(value)
        case arguments.Money():
            text = f"{formats.localize(value.amount)} {value.currency}"
            return "money", msgspec.to_builtins(value), text
        case datetime():
            at = value if timezone.is_aware(value) else timezone.make_aware(value)
            return "datetime", msgspec.to_builtins(at.astimezone(UTC)), time_in_words(at)
        case date():
            return "date", value.isoformat(), formats.date_format(value)
        case Manager() | QuerySet():
            return _typed(list(value.all()[:MAX_LISTED]))
        case list() | tuple():
            parts = [_typed(each) for each in value]
            return "list", [each[1] for each in parts], ", ".join(each[2] for each in parts)
        case Mapping():
            named = {str(key): _typed(each) for key, each in value.items()}
            text = ", ".join(f"{key}: {each[2]}" for key, each in named.items())
            return "json", {key: each[1] for key, each in named.items()}, text
    text = name_of(value) if isinstance(value, get_user_model()) else str(value)
    return "text", text, text


def time_in_words(at: datetime) -> str:
    # Within a day of the calendar's ends there may be no local time.
    local = timezone.localtime(at) if 1 < at.year < 9999 else at
    return f"{formats.date_format(local, 'DATETIME_FORMAT')} {local:%Z}"
