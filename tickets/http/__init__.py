"""The HTTP API. An app's own views get the same errors, paging and limits from `ApiMixin`."""

from tickets.http.base import ApiMixin
from tickets.http.errors import no_such_route
from tickets.http.serializers import LaneField, PriorityField
from tickets.http.strict import Filters, Strict

__all__ = ["ApiMixin", "Filters", "LaneField", "PriorityField", "Strict", "no_such_route"]
