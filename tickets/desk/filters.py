"""List filters, each of which an index can serve."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import BadRequest
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.diagnosis import LABELS, Codes
from tickets.diagnosis.busy_lanes import MOST_LANES
from tickets.models import Lane

AGES = {
    "5m": ("Over 5 minutes", timedelta(minutes=5)),
    "1h": ("Over an hour", timedelta(hours=1)),
    "1d": ("Over a day", timedelta(days=1)),
    "1w": ("Over a week", timedelta(weeks=1)),
}


class TicketFilter(admin.SimpleListFilter):
    def __init__(self, request: HttpRequest, params: Any, model: Any, model_admin: Any) -> None:
        self.path: str = model_admin.ticket_path
        self.types: list[TicketType] = model_admin.ticket_types()
        super().__init__(request, params, model, model_admin)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if len(request.GET.getlist(str(self.parameter_name))) > 1:
            raise BadRequest("A filter takes one value.")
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
