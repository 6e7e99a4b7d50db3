"""The Django field for each kind of declared argument."""

from datetime import datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.forms.fields import InvalidJSONInput
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.text import capfirst

from blocks.contract import Field
from tickets.declaring import currencies
from tickets.declaring.arguments import MAX_TEXT, Money, is_whole, require_usable
from tickets.errors import BadArguments
from tickets.forms import amounts

MOST_RADIO_BUTTONS = 5


def label_of(argument: Field) -> str:
    return argument.label or capfirst(argument.name.replace("_", " ").replace("-", " "))


def field_for(argument: Field) -> forms.Field:
    common: dict[str, Any] = {
        "label": label_of(argument),
        "help_text": argument.help,
        "required": not argument.optional,
    }
    # A secret's choices would give it away.
    if argument.values and not argument.secret and argument.type in ("text", "list"):
        return _choice(argument, common)
    match argument.type:
        case "boolean" if argument.optional:
            answers = [("", "No answer"), ("true", "Yes"), ("false", "No")]
            return forms.NullBooleanField(widget=forms.Select(choices=answers), **common)
        case "boolean":
            common["required"] = False  # Or it would have to be ticked.
            return forms.BooleanField(**common)
        case "number":
            return NumberField(whole=argument.format == "whole", **common)
        case "money":
            return MoneyField(argument.currency or "", **common)
        case "datetime":
            return LocalTimeField(**common)
        case "list":
            return LinesField(**common)
        case "json":
            return JsonField(widget=forms.Textarea({"rows": 4}), **common)
    if argument.format == "date":
        return forms.DateField(widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **common)
    widget = _Lines({"rows": 4}) if argument.format == "long" else None
    return forms.CharField(max_length=MAX_TEXT, strip=not argument.secret, widget=widget, **common)


def _choice(argument: Field, common: dict[str, Any]) -> forms.Field:
    choices = list(argument.labels.items())
    if argument.type == "list":
        widget = forms.CheckboxSelectMultiple
        return forms.MultipleChoiceField(choices=choices, widget=widget, **common)
    if len(choices) <= MOST_RADIO_BUTTONS and not argument.optional:
        return forms.ChoiceField(choices=choices, widget=forms.RadioSelect, **common)
    blank = ("", "No answer" if argument.optional else "Choose one")
    return forms.ChoiceField(choices=[blank, *choices], **common)


class _Lines(forms.Textarea):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        """A browser counts a line's end as one character, and then sends two."""
        return (data.get(name) or "").replace("\r\n", "\n")


class LinesField(forms.Field):
    """A list of texts."""

    widget = _Lines({"rows": 4})
    hint = "One on each line."

    def to_python(self, value: Any) -> list[str]:
        return [line.strip() for line in (value or "").split("\n") if line.strip()]


class NumberField(forms.Field):
    """It is a text box, since a browser's own number box drops what it cannot read."""

    def __init__(self, *, whole: bool, **options: Any) -> None:
        super().__init__(**options)
        self.whole = whole

    def to_python(self, value: Any) -> int | float | None:
        if not (value or "").strip():
            return None
        exact = amounts.number(value)
        number = int(exact) if exact == exact.to_integral_value() else float(exact)
        if self.whole and not (number == exact and is_whole(number)):
            raise ValidationError("Enter a whole number.")
        return number


class MoneyField(forms.Field):
    def __init__(self, currency: str, **options: Any) -> None:
        # A phone's keypad for decimals has no letters for a currency.
        widget = forms.TextInput({"inputmode": "decimal"} if currency else {})
        super().__init__(widget=widget, **options)
        self.currency = currency
        self.hint = f"In {currency}." if currency else "With its currency, as in 12.50 EUR."

    def to_python(self, value: Any) -> Money | None:
        if not (value or "").strip():
            return None
        money = amounts.money(value, self.currency)
        if problem := currencies.too_fine(money.amount, money.currency):
            raise ValidationError(f"This {problem}.")
        return money


class _LocalTimeInput(forms.DateTimeInput):
    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        """A browser's picker takes no offset, so a time that needs or has one gets a text box."""
        context = super().get_context(name, value, attrs)
        at = _read_time(value) if isinstance(value, str) else None
        fits = not value or (at and not at.tzinfo and not _is_repeated(at))
        context["widget"]["type"] = "datetime-local" if fits else "text"
        return context


class LocalTimeField(forms.DateTimeField):
    """A time on the clocks of the request's time zone, unless it has an offset."""

    widget = _LocalTimeInput

    @property
    def hint(self) -> str:
        """The time there warns a reader whose own clock, and page, are in another zone."""
        zone, now = timezone.get_current_timezone_name(), timezone.localtime()
        return f"In the time zone {zone}, where it is {now:%H:%M} now."

    def to_python(self, value: Any) -> datetime | None:
        at = _read_time(value or "")
        if at and not at.tzinfo:
            first, second = _readings(at)
            if _is_repeated(at):
                one, other = (each.isoformat(" ", "minutes") for each in (first, second))
                raise ValidationError(
                    "The clocks go back then, so that time comes twice."
                    f" Write {one} for the first, or {other} for the second."
                )
            if first.utcoffset() != second.utcoffset():
                raise ValidationError("The clocks go forward then, so there is no such time.")
        return super().to_python(value)


def _read_time(text: str) -> datetime | None:
    try:
        return parse_datetime(text.strip())
    except ValueError:
        return None


def _readings(at: datetime) -> tuple[datetime, datetime]:
    zone = timezone.get_current_timezone()
    return at.replace(tzinfo=zone, fold=0), at.replace(tzinfo=zone, fold=1)


def _is_repeated(at: datetime) -> bool:
    first, second = (each.utcoffset() for each in _readings(at))
    return first is not None and second is not None and first > second


class JsonField(forms.JSONField):
    """Django's own fails on deep nesting, and passes on the NUL and NaN that databases refuse."""

    def to_python(self, value: Any) -> Any:
        try:
            parsed = super().to_python(value)
            require_usable(parsed, "It", allow_nul=False)
        except RecursionError:
            raise ValidationError("It nests too deeply.") from None
        except BadArguments as error:
            raise ValidationError(error.detail) from None
        return parsed

    def bound_data(self, data: Any, initial: Any) -> Any:
        """What was typed, for the form to show again."""
        return initial if self.disabled or data is None else InvalidJSONInput(data)
