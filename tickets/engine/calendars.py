"""Which calendars a pass has.

A pass's settings name an *edition* of each of its type's calendars. So a claim carries a number, a
pass's row keeps it, and `settings` wakes tickets when it changes. Each edition is stored once, for
good, before any claim names it.
"""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from handlers.record import Inputs
from handlers.timetables import Timetable, editions, setting_name
from tickets.declaring.types import TicketType
from tickets.models import CalendarEdition


def store(ticket_type: TicketType) -> None:
    """Keep the editions that this process declares."""
    rows = [
        CalendarEdition(each.edition, msgspec.json.encode(each.timetable).decode())
        for each in ticket_type.calendars.values()
    ]
    CalendarEdition.objects.bulk_create(rows, ignore_conflicts=True)


class Editions:
    """Gives simulated passes of one type their calendars. It reads each edition once."""

    def __init__(self, ticket_type: TicketType) -> None:
        self._known: dict[int, Timetable | None] = {
            each.edition: each.timetable for each in ticket_type.calendars.values()
        }

    def named_in(self, settings: Mapping[str, float]) -> dict[str, Timetable]:
        found = {name: self._read(edition) for name, edition in editions(settings).items()}
        return {name: timetable for name, timetable in found.items() if timetable}

    def given_to(self, inputs: Inputs) -> Inputs:
        """The inputs, with each calendar in the place of its edition."""
        if not editions(inputs.settings):
            return inputs
        calendars = self.named_in(inputs.settings)
        return replace(inputs, settings=without_editions(inputs.settings), calendars=calendars)

    def _read(self, edition: int) -> Timetable | None:
        if edition not in self._known:
            row = CalendarEdition.objects.filter(pk=edition).first()
            self._known[edition] = (
                msgspec.json.decode(row.timetable, type=Timetable) if row else None
            )
        return self._known[edition]


def without_editions(settings: Mapping[str, float]) -> dict[str, float]:
    names = set(map(setting_name, editions(settings)))
    return {name: value for name, value in settings.items() if name not in names}
