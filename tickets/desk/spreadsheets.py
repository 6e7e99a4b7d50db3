"""Values as the cells of a CSV file, which a spreadsheet reads as what they are."""

import csv
import html
import io
import re
from collections.abc import Iterable
from datetime import datetime, tzinfo
from decimal import Decimal

from django.utils.html import strip_tags
from django.utils.safestring import SafeData

_SIGN = "[=+\\-@\uff1d\uff0b\uff0d\uff20]"  # Some editions take the full-width forms too.
_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?)"
)
# With a leading apostrophe, so that taking one off always gives the text back.
_FORMULA = re.compile(rf"[\t\r\n']|[\s\x00-\x1f\u200b\ufeff]*{_SIGN}")
# Where the list separator is a semicolon, a cell may begin after one, whatever the quotes say.
_FORMULA_WITHIN = re.compile(rf';(?=[\s"]*{_SIGN})')
_VALUE = re.compile(
    rf"(true|false|#[a-z/0]+[!?]?|(?=\D*\d)([\d\s.,:/%()$€£¥+-]|{_MONTH}|[ap]m|(?<=\d)e)+)",
    re.IGNORECASE,
)
_LONGEST_VALUE = 400
# A spreadsheet shows these as they are written. It would show a longer one as 1.23E+11.
_PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]{0,10}")
_EXACT_DIGITS = 15
_LINE_END = re.compile(r"</(div|p|li)>|<br ?/?>")


def lines(rows: Iterable[Iterable[object]], zone: tzinfo) -> bytes:
    written = io.StringIO()
    csv.writer(written).writerows([cell(value, zone) for value in row] for row in rows)
    return written.getvalue().encode(errors="replace")


def cell(value: object, zone: tzinfo) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "TRUE" if value else "FALSE"
        case int():
            return str(value) if abs(value) < 10**_EXACT_DIGITS else f"'{value}"
        case Decimal():
            return f"{value:f}"
        case float():
            return repr(value)
        case datetime():
            # Spreadsheets read no offset. Near the calendar's ends there may be no local time.
            local = value.astimezone(zone) if value.tzinfo and 1 < value.year < 9999 else value
            return local.replace(tzinfo=None).isoformat(" ", "seconds")
        case SafeData():
            return _text(html.unescape(strip_tags(_LINE_END.sub(" ", str(value)))).strip())
    return value.isoformat() if hasattr(value, "isoformat") else _text(str(value))


def _text(text: str) -> str:
    """An apostrophe keeps text from being run as a formula, or turned into a number or a date."""
    if ";" in text:
        text = _FORMULA_WITHIN.sub(";'", text)
    is_value = len(text) <= _LONGEST_VALUE and _VALUE.fullmatch(text.strip())
    changes = _FORMULA.match(text) or (is_value and not _PLAIN_NUMBER.fullmatch(text))
    return f"'{text}" if changes else text
