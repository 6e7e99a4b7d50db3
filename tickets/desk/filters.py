"""List filters, each of which an index can serve."""

import operator
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import reduce
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.desk.refusals import Unusable
from tickets.diagnosis import LABELS, Codes
from tickets.diagnosis.busy_lanes import MOST_LANES
from tickets.diagnosis.words import clock
from tickets.models import Lane
from tickets.reporting.periods import TICK, BadPeriod, Period
from tickets.reporting.selections import Selections

AGES = {
    "5m": ("Over 5 minutes", timedelta(minutes=5)),
    "1h": ("Over an hour", timedelta(hours=1)),
    "1d": ("Over a day", timedelta(days=1)),
    "1w": ("Over a week", timedelta(weeks=1)),
}
RECENT = {"1d": ("Today", 1), "7d": ("The last 7 days", 7), "30d": ("The last 30 days", 30)}
ANY_OUTCOME = "*"


class TicketFilter(admin.SimpleListFilter):
    def __init__(self, request: HttpRequest, params: Any, model: Any, model_admin: Any) -> None:
        self.path: str = model_admin.ticket_path
        self.types: list[TicketType] = model_admin.ticket_types()
        super().__init__(request, params, model, model_admin)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if len(request.GET.getlist(str(self.parameter_name))) > 1:
            raise Unusable("A filter takes one value.")
        value = self.value()
        if not value:
            return queryset
        if value not in dict(self.lookup_choices):
            raise IncorrectLookupParameters(value)
        return queryset.filter(self.condition(value))

    def condition(self, value: str) -> Q:
        raise NotImplementedError

    def field(self, **lookups: Any) -> Q:
        return Q(**{self.path + name: value for name, value in lookups.items()})

    def statuses(self, *names: str) -> Q:
        # With the type, which is what the indexes start with.
        of_types = self.field(type__in=[each.name for each in self.types])
        return of_types & registry.in_statuses(names, self.path)


class TypeFilter(TicketFilter):
    title = parameter_name = "type"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(each.name, each.label) for each in self.types]

    def condition(self, value: str) -> Q:
        return self.field(type=value)


class StatusFilter(TicketFilter):
    title = parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        chosen = [each for each in self.types if each.name == request.GET.get("type")]
        return list({s: (s, s) for each in chosen or self.types for s in each.statuses}.values())

    def value(self) -> str | None:
        given = super().value()
        if not given or given in dict(self.lookup_choices):
            return given
        present = (registry.names(each.name).of("status", given) for each in self.types)
        return next((name for name in present if name != given), given)

    def condition(self, value: str) -> Q:
        return self.statuses(value)


class DiagnosisFilter(TicketFilter):
    title = parameter_name = "diagnosis"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(LABELS.items())

    def condition(self, value: str) -> Q:
        return Codes(self.path).having(value)


class LaneFilter(TicketFilter):
    """It offers some of the lanes that have tickets scheduled, and takes the name of any."""

    title = parameter_name = "lane"
    DEFAULT = " "
    """Stands for the default lane, as an empty value means all. No lane can have this name."""

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        queues = [each.queue(status) for each in self.types for status in each.statuses]
        rows = Lane.objects.filter(queue__in=queues).values_list("name", flat=True)[:MOST_LANES]
        named = [(name, name) for name in sorted({*rows, self.value() or ""}) if name.strip()]
        return [(self.DEFAULT, "The default lane"), *named] if named or self.value() else []

    def condition(self, value: str) -> Q:
        if value == self.DEFAULT:
            return self.field(lane="")
        return self.field(lane__gt="", lane=value)  # The first lets the index serve.


class AgeFilter(TicketFilter):
    title = "time in an unfinished status"
    parameter_name = "age"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, label) for name, (label, _) in AGES.items()]

    def condition(self, value: str) -> Q:
        names = {s.name for each in self.types for s in each.statuses.values() if not s.final}
        before = timezone.now() - AGES[value][1]
        return self.statuses(*sorted(names)) & self.field(status_entered_at__lte=before)


def period_value(period: Period) -> str:
    """The value of `PeriodFilter` for exactly this period."""
    return "/".join(each.isoformat().replace("+00:00", "Z") for each in (period.start, period.end))


def period_in_words(period: Period) -> str:
    first, last = timezone.localtime(period.start), timezone.localtime(period.end - TICK)
    first_day, last_day = first.date().isoformat(), last.date().isoformat()
    if not period.is_whole_days:
        return f"{clock(period.start)} to {clock(period.end)}"
    return first_day if first_day == last_day else f"{first_day} to {last_day}"


class ReportFilter(TicketFilter):
    """These filters together select the tickets behind a figure of a report."""

    def __init__(self, request: HttpRequest, params: Any, model: Any, model_admin: Any) -> None:
        self.asked = request.GET
        super().__init__(request, params, model, model_admin)

    def chosen_types(self) -> list[TicketType]:
        return [each for each in self.types if each.name == self.asked.get("type")] or self.types

    def offer(self, names: Callable[[TicketType], Iterable[str]]) -> list[tuple[str, str]]:
        """The `names(type)` of a list of one type. It takes any other too, as history may have one
        that is no longer declared."""
        types = self.chosen_types()
        offered = names(types[0]) if len(types) == 1 else []
        return [(name, name) for name in dict.fromkeys([*offered, self.value()]) if name]

    def period(self) -> Period | None:
        if not (value := self.asked.get("period")):
            return None
        zone = timezone.get_current_timezone()
        if value in RECENT:
            return Period.read("", "", zone, days=RECENT[value][1])
        first, slash, last = value.partition("/")
        try:
            return Period.read(first, last if slash else first, zone)
        except BadPeriod as error:
            raise Unusable(error.detail) from None

    def select(self, condition: Callable[..., Q], *args: Any, **kwargs: Any) -> Q:
        """The tickets of any chosen type that this method of `Selections` gives."""
        chosen = Selections(self.period(), self.path)
        each_type = (condition(chosen, each.name, *args, **kwargs) for each in self.chosen_types())
        return reduce(operator.or_, each_type, Q(pk__in=[]))


class EnteredFilter(ReportFilter):
    title, parameter_name = "status entered", "entered"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return self.offer(lambda each: each.statuses)

    def condition(self, value: str) -> Q:
        is_open = {"open": True, "ended": False}.get(self.asked.get("stays", ""))
        return self.select(Selections.entered, value, is_open=is_open)


class StaysFilter(ReportFilter):
    """It narrows `EnteredFilter`, which applies it."""

    title, parameter_name = "stay in that status", "stays"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("open", "Still there"), ("ended", "Left since")] * bool(self.asked.get("entered"))

    def condition(self, value: str) -> Q:
        return Q()


class OutcomeFilter(ReportFilter):
    title = parameter_name = "outcome"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        def outcomes(ticket_type: TicketType) -> list[str]:
            return sorted(each.outcome or each.target for each in _finishing_moves(ticket_type))

        named = [each for each in self.offer(outcomes) if each[0] != ANY_OUTCOME]
        return [(ANY_OUTCOME, "Finished in any way"), *named]

    def condition(self, value: str) -> Q:
        return self.select(Selections.finished, None if value == ANY_OUTCOME else value)


class EndedByFilter(ReportFilter):
    title, parameter_name = "action that finished it", "ended_by"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return self.offer(lambda each: [move.name for move in _finishing_moves(each)])

    def condition(self, value: str) -> Q:
        source = self.asked.get("ended_from", "")
        return self.select(Selections.finished, action=value, source=source)


class EndedFromFilter(ReportFilter):
    """With `EndedByFilter`, both must hold of one move, so that filter applies it."""

    title, parameter_name = "status that it finished from", "ended_from"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        action = self.asked.get("ended_by")
        return self.offer(
            lambda each: [s for m in _finishing_moves(each) if m.name == action for s in m.sources]
        )

    def condition(self, value: str) -> Q:
        return Q() if self.asked.get("ended_by") else self.select(Selections.finished, source=value)


def _finishing_moves(ticket_type: TicketType) -> list[Any]:
    moves = (action.spec for action in ticket_type.actions.values())
    return [each for each in moves if each.target and ticket_type.is_finished(each.target)]


class PeriodFilter(ReportFilter):
    """When the status was entered or the outcome reached. Without either, when tickets arrived."""

    title = parameter_name = "period"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        events = {"entry": ["entered"], "outcome": ["outcome", "ended_by", "ended_from"]}
        self.events = [event for event, names in events.items() if any(map(self.asked.get, names))]
        self.title = f"time of {' and '.join(self.events) or 'arrival'}"
        choices = {value: label for value, (label, _) in RECENT.items()}
        if period := self.period():
            choices.setdefault(self.asked["period"], period_in_words(period))
        return list(choices.items())

    def condition(self, value: str) -> Q:
        return Q() if self.events else self.select(Selections.arrived)


FOR_REPORTS = (
    EnteredFilter,
    StaysFilter,
    OutcomeFilter,
    EndedByFilter,
    EndedFromFilter,
    PeriodFilter,
)
