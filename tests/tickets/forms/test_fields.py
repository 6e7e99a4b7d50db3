from datetime import UTC, date, datetime
from decimal import Decimal

import msgspec
import pytest
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone, translation
from django.utils.translation import gettext_lazy

from blocks.contract import Field
from tickets import BadArguments, Money
from tickets.declaring import arguments
from tickets.forms import amounts
from tickets.forms.fields import field_for


@pytest.mark.parametrize(
    ("typed", "amount", "currency"),
    [
        ("12.50 EUR", "12.50", "EUR"),
        ("eur12,5", "12.5", "EUR"),
        (" €1,234.56 ", "1234.56", "EUR"),
        ("1.234,56\N{NO-BREAK SPACE}€", "1234.56", "EUR"),
        ("1\N{NARROW NO-BREAK SPACE}234 €", "1234", "EUR"),
        ("CHF 1\N{RIGHT SINGLE QUOTATION MARK}234.-", "1234", "CHF"),
        ("£1,234", "1234", "GBP"),
        ("\N{MINUS SIGN}£5", "-5", "GBP"),
        ("₹1,23,456", "123456", "INR"),
        ("$3 CAD", "3", "CAD"),
        ("0.125 KWD", "0.125", "KWD"),
    ],
)
def test_money_is_read_as_people_type_it(typed, amount, currency):
    assert amounts.money(typed) == Money(Decimal(amount), currency)


@pytest.mark.parametrize(
    "typed",
    ["12", "$12", "€5 USD", "1.234 EUR", "1,2,3 EUR", "1 2 EUR", "--1 EUR", "10² EUR", "EUR", ".€"],
)
def test_money_that_is_in_doubt_is_refused(typed):
    with pytest.raises(ValidationError):
        amounts.money(typed)


def test_a_fields_currency_need_not_be_typed_and_is_the_only_one():
    assert amounts.money("3", "USD") == amounts.money("$3", "USD") == Money(Decimal(3), "USD")
    with pytest.raises(ValidationError, match="in USD"):
        amounts.money("€3", "USD")


def test_the_language_says_which_mark_is_the_decimal_point():
    assert amounts.number("1.234") == Decimal("1.234")
    with pytest.raises(ValidationError, match="two ways"):
        amounts.number("1,234")
    with translation.override("de"):
        assert amounts.number("1,234") == Decimal("1.234")
        assert amounts.money("1.234 €").amount == 1234


def test_a_time_is_in_the_users_zone_across_clock_changes():
    field = field_for(Field("at", "datetime"))
    with timezone.override("Europe/Berlin"):
        assert field.clean("2026-07-01T12:00") == datetime(2026, 7, 1, 10, tzinfo=UTC)
        assert field.clean("2026-12-01T12:00") == datetime(2026, 12, 1, 11, tzinfo=UTC)
        with pytest.raises(ValidationError, match="no such time"):
            field.clean("2026-03-29T02:30")
        with pytest.raises(ValidationError, match=r"2026-10-25 02:30\+01:00 for the second"):
            field.clean("2026-10-25T02:30")
        assert 'type="text"' in field.widget.render("at", "2026-10-25T02:30")
        assert 'type="datetime-local"' in field.widget.render("at", "2026-10-25T04:30")
        assert field.clean("2026-10-25 02:30+01:00") == datetime(2026, 10, 25, 1, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("field", "typed", "value"),
    [
        (Field("x", format="date"), "2026-02-28", date(2026, 2, 28)),
        (Field("x", "number"), "1 200,5", 1200.5),
        (Field("x", "number", format="whole"), "12", 12),
        (Field("x", "boolean"), False, False),
        (Field("x", "boolean", optional=True), None, None),
        (Field("x", "list"), "a\n\n b ", ["a", "b"]),
        (Field("x", "list", values=("a", "b")), ["b"], ["b"]),
        (Field("x", choices={"a": "The first"}), "a", "a"),
        (Field("x", "json"), '{"a": 1}', {"a": 1}),
    ],
)
def test_what_a_field_gives_is_its_argument(field, typed, value):
    assert arguments.parse([field], {"x": field_for(field).clean(typed)}) == {"x": value}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        (Field("x", format="date"), "2026-02-30"),
        (Field("x", "number", format="whole"), 1.5),
        (Field("x", "money", currency="EUR"), {"amount": "1", "currency": "USD"}),
        (Field("x", "list", choices={"a": "A"}), ["a", "b"]),
    ],
)
def test_the_engine_holds_programs_to_the_same(field, value):
    with pytest.raises(BadArguments) as raised:
        arguments.parse([field], {"x": value})
    assert list(raised.value.fields) == ["x"]


def test_the_contract_gains_only_the_keys_that_are_given():
    class Size(models.TextChoices):
        SMALL = "s", gettext_lazy("Small")

    plain = b'{"name":"x","type":"text","help":"","values":[],"optional":false,"secret":false}'
    assert msgspec.json.encode(Field("x")) == plain
    field = Field("x", label=gettext_lazy("Size"), choices=Size.choices)
    assert field.values == ("s",)
    assert msgspec.json.decode(msgspec.json.encode(field), type=Field) == field


def test_an_amount_keeps_to_its_bounds_and_its_currency():
    field = Field("cap", "money", currency="EUR", minimum=0.01, maximum=Decimal("99.50"))
    assert msgspec.json.decode(msgspec.json.encode(field), type=Field) == field
    for good in (Decimal("0.01"), "99.500", 5):
        assert arguments.parse([field], {"cap": good})["cap"] == Money(Decimal(good), "EUR")
    for bad, said in ((-5, "at least 0.01"), (100, "at most 99.50"), ("1.005", "2 decimal")):
        with pytest.raises(BadArguments, match=said):
            arguments.parse([field], {"cap": bad})
    with pytest.raises(ValidationError, match="no decimal places in JPY"):
        field_for(Field("sum", "money")).clean("0,5 JPY")


def test_choices_may_be_values_alone():
    assert Field("risk", choices=["a", "no"]).labels == {"a": "a", "no": "no"}
