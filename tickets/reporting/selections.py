"""Which tickets each figure counts. The desk's list filters use these same conditions."""

from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.db.models import Case, Exists, F, Max, Min, OuterRef, Q, QuerySet, Value, When

from tickets.declaring import registry
from tickets.models import Move
from tickets.reporting.periods import Period

CLOCK_SKEW = timedelta(hours=1)
"""By how much a ticket's later move may be dated before an earlier one, by another server."""


class Selections:
    """Conditions for a period, or for all time. `path` leads to the ticket from another model."""

    def __init__(self, period: Period | None, path: str = "") -> None:
        self.period, self._path = period, path

    def arrived(self, type_name: str) -> Q:
        """A ticket's first move has the time of its creation."""
        return self._tickets(type_name, self._path, **self._within("created_at"))

    def finished(
        self, type_name: str, outcome: str | None = None, action: str = "", source: str = ""
    ) -> Q:
        ends = self.ends(type_name).filter(self._tickets(type_name, "ticket__"))
        ends = ends if outcome is None else ends.filter(outcome=outcome)
        names = registry.names(type_name)
        ends = ends.filter(action__in=names.every("action", action)) if action else ends
        ends = ends.filter(source__in=names.every("status", source)) if source else ends
        return self._tickets(type_name, self._path, id__in=ends.values("ticket"))

    def entered(self, type_name: str, status: str, *, is_open: bool | None = None) -> Q:
        """With `is_open`, only by a stay that goes on, or only by one that has ended."""
        names, path = registry.names(type_name).every("status", status), self._path
        if is_open:
            since = self._within("status_entered_at")
            return self._tickets(type_name, path, status__in=names, **since)
        moves = self._moves().filter(target__in=names, ticket=OuterRef(f"{path}id"))
        if is_open is False:
            moves = moves.filter(stay__lt=OuterRef(f"{path}stay"))
        return self._tickets(type_name, path) & Q(Exists(moves))

    def moves_of(self, type_name: str) -> QuerySet[Move]:
        return Move.objects.filter(ticket__type=type_name, **self._within("at"))

    def ends(self, type_name: str) -> QuerySet[Any]:
        """The moves to a final or resting status, each with its `outcome`.

        A ticket stores that of its last move. That of an earlier one is what its action declares.
        Where there is none, the status stands in.
        """
        declared, names = registry.get(type_name), registry.names(type_name)
        finished = names.every("status", *filter(declared.is_finished, declared.statuses))
        last = Q(stay=F("ticket__stay"))
        specs = [action.spec for action in declared.actions.values() if action.spec.outcome]
        outcome = Case(
            When(last & ~Q(ticket__outcome=""), then="ticket__outcome"),
            *(
                When(~last, action__in=names.every("action", each.name), then=Value(each.outcome))
                for each in specs
            ),
            default=present_target(type_name),
        )
        return self.moves_of(type_name).filter(target__in=finished).annotate(outcome=outcome)

    def _within(self, field: str) -> dict[str, datetime]:
        return self.period.lookups(field) if self.period else {}

    def _moves(self) -> QuerySet[Move]:
        moves = Move.objects.filter(**self._within("at"))
        return moves.filter(ticket__id__range=self._ids) if self.period else moves

    def _tickets(self, type_name: str, path: str, **lookups: Any) -> Q:
        lookups["type"] = type_name
        if self.period:
            # Both hold for any ticket that moved in the period. They let an index skip the others.
            lookups["id__range"] = self._ids
            lookups.setdefault("status_entered_at__gte", self.period.start - CLOCK_SKEW)
        return Q(**{path + name: value for name, value in lookups.items()})

    @cached_property
    def _ids(self) -> tuple[int, int]:
        """The lowest and the highest id of the tickets that moved in the period."""
        # Given the bare column, PostgreSQL would walk the index of tickets' moves from each end.
        ticket = F("ticket") + 0
        moves = Move.objects.filter(**self._within("at"))
        found = moves.aggregate(low=Min(ticket), high=Max(ticket))
        return found["low"] or 0, found["high"] or 0


def present_target(type_name: str) -> Case | F:
    """A move's target under its present name. History keeps the name that it had at the time."""
    renamed = registry.names(type_name).changes("status").items()
    cases = [When(target=old, then=Value(new)) for old, new in renamed]
    return Case(*cases, default="target") if cases else F("target")
