"""Numbers and money, read as people type them. What could mean two amounts is refused."""

import re
import unicodedata
from decimal import Decimal

from django.core.exceptions import ValidationError
from django.utils.formats import get_format

from tickets.declaring.arguments import Money

MAX_LENGTH = 60

_SIGNS = {
    "€": ("EUR",),
    "£": ("GBP",),
    "₹": ("INR",),
    "¥": ("JPY", "CNY"),
    "$": ("USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN"),
}
_CURRENCY = rf"[A-Za-z]{{3}}|[{''.join(_SIGNS)}]"
_MONEY = re.compile(rf"([+-]?) ?({_CURRENCY})? ?([+-]?[0-9.,' ]+?)(?:[.,]-)? ?({_CURRENCY})?")
# Groups of two are India's: 1,23,456.
_NUMBER = re.compile(
    r"(?P<sign>[+-]?)"
    r"(?P<whole>[0-9]*|[1-9][0-9]{0,2}(?P<group>[.,' ])(?:[0-9]{2,3}(?P=group))*[0-9]{3})"
    r"(?:(?P<point>[.,])(?P<fraction>[0-9]*))?"
)
_THOUSANDS_OR_FRACTION = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")


def number(typed: str) -> Decimal:
    text = _plain(typed)
    doubt = _THOUSANDS_OR_FRACTION.fullmatch(text)
    if doubt and doubt[1] != get_format("DECIMAL_SEPARATOR"):
        raise _unclear(text, doubt[1])
    return _decimal(text, "Enter a number, such as 12.5.")


def money(typed: str, currency: str = "") -> Money:
    """`currency` is the only one that is taken, if there is one. It then need not be typed."""
    advice = f"Enter an amount, such as 12.50{'' if currency else ' EUR'}."
    if not (parts := _MONEY.fullmatch(_plain(typed))):
        raise ValidationError(advice)
    sign, before, digits, after = parts.groups("")
    if doubt := _THOUSANDS_OR_FRACTION.fullmatch(digits):
        # Few currencies have thousandths, so the language's own decimal point proves nothing.
        if doubt[1] == get_format("DECIMAL_SEPARATOR"):
            raise _unclear(digits, doubt[1])
        digits = digits.replace(doubt[1], "")
    amount = _decimal(sign + digits, advice)
    named = [_SIGNS.get(each, (each.upper(),)) for each in (before, after, currency) if each]
    possible = set(named[0]).intersection(*named) if named else set()
    if len(possible) == 1:
        return Money(amount, possible.pop())
    if currency:
        raise ValidationError(f"Enter an amount in {currency}.")
    raise ValidationError("Name one currency by its code, as in 12.50 EUR or 12.50 USD.")


def _plain(typed: str) -> str:
    """With ASCII for the spaces, signs and digits that spreadsheets and phones write."""
    if len(typed) > MAX_LENGTH:
        raise ValidationError(f"Enter at most {MAX_LENGTH} characters.")
    # Superscripts and fractions would become plain digits: 10² is not 102.
    text = "".join(
        each if unicodedata.category(each) == "No" else unicodedata.normalize("NFKC", each)
        for each in typed
    )
    text = text.replace("\N{MINUS SIGN}", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(text.split())


def _decimal(text: str, advice: str) -> Decimal:
    parts = _NUMBER.fullmatch(text)
    if not parts or not (parts["whole"] or parts["fraction"]):
        raise ValidationError(advice)
    if parts["group"] and parts["group"] == parts["point"]:
        raise ValidationError(advice)
    whole = re.sub("[^0-9]", "", parts["whole"])
    return Decimal(f"{parts['sign']}{whole}.{parts['fraction'] or ''}")


def _unclear(text: str, mark: str) -> ValidationError:
    return ValidationError(
        f"That can be read in two ways. Write {text.replace(mark, '')} for thousands,"
        f" or {text}0 for a fraction."
    )
