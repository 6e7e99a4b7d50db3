"""Settings' values in words, for a page whose readers cannot look them up."""

import re
from collections.abc import Mapping

from blocks.contract import TicketType

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))
_QUOTED_OR_NAME = re.compile(r'"(?:[^"\\]|\\.)*"|[\w.-]*\w')
"""A quoted text is matched whole, so that a name inside it is left alone."""


class SettingValues:
    def __init__(self, ticket_type: TicketType, values: Mapping[str, float]) -> None:
        self.rows = [
            (each.name, _in_words(values.get(each.name, each.default), each.type), each.help)
            for each in ticket_type.settings
        ]
        """Each setting's name, value and help."""
        self._words = {name: words for name, words, _ in self.rows}

    def within(self, text: str) -> str:
        """The text, with the value after each setting's name."""

        def valued(found: re.Match[str]) -> str:
            words = self._words.get(found[0])
            return f"{found[0]} [{words}]" if words else found[0]

        return _QUOTED_OR_NAME.sub(valued, text)

    def notes_on(self, *texts: str) -> list[str]:
        """A sentence for each setting that the texts name."""
        names = dict.fromkeys(name for text in texts for name in _QUOTED_OR_NAME.findall(text))
        return [f"{name} is {self._words[name]}." for name in names if name in self._words]


def _in_words(value: float, kind: str) -> str:
    """Exactly: a time is given in the largest unit that divides it."""
    if kind != "seconds":
        return f"{value:,.15g}"
    for unit, size in _UNITS:
        if value and value % size == 0:
            return f"{value // size:,.0f} {unit}{'s' * (value != size)}"
    return f"{value:,.15g} s"
