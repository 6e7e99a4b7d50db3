"""The application API's route for reports."""

from datetime import UTC, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from tickets.declaring import registry
from tickets.errors import Forbidden
from tickets.http.base import ApiMixin
from tickets.http.formats import FixedFormats
from tickets.http.strict import Filters
from tickets.reporting import Period, figures, visible_types
from tickets.reporting.periods import UNITS

_zones = cache(available_timezones)


class ReportQuery(Filters):
    def get_fields(self) -> dict[str, Any]:
        helps = {
            "from": "A date or a time, in ISO 8601. By default the period has seven dates.",
            "to": "A date, which is included, or a time, which is not. By default, now.",
            "time_zone": "That of dates and of the steps, such as `Europe/Paris`. By default UTC.",
        }
        return {
            name: serializers.CharField(required=False, trim_whitespace=False, help_text=text)
            for name, text in helps.items()
        }

    def validate_time_zone(self, name: str) -> tzinfo:
        if name not in _zones():
            raise serializers.ValidationError("Give a name such as Europe/Paris.")
        return ZoneInfo(name)


class Dated(FixedFormats):
    def get_fields(self) -> dict[str, Any]:
        # `from` is a keyword, so it cannot be declared as the other fields are.
        start = serializers.DateTimeField(source="period.start")
        end = serializers.DateTimeField(source="period.end", help_text="It is not included.")
        self._declared_fields = {"from": start, "to": end} | self._declared_fields
        return super().get_fields()


class StaysSerializer(FixedFormats):
    entered = serializers.IntegerField(help_text="Stays that began in the period.")
    tickets = serializers.IntegerField(help_text="How many different tickets had those stays.")
    open = serializers.IntegerField(help_text="Those of the stays that have not ended.")
    median_seconds = serializers.FloatField(allow_null=True, help_text="Of those that have ended.")
    p95_seconds = serializers.FloatField(allow_null=True, help_text="Of those that have ended.")


class ReportStepSerializer(Dated):
    arrivals = serializers.IntegerField(help_text="Tickets that were created.")
    outcomes = serializers.DictField(
        child=serializers.IntegerField(),
        help_text="Moves to a final or resting status, by outcome.",
    )


class ReportEndingSerializer(FixedFormats):
    action = serializers.CharField()
    count = serializers.IntegerField()

    def get_fields(self) -> dict[str, Any]:
        # A serializer has a `source` of its own.
        source = serializers.CharField(allow_null=True, help_text="The status that was left.")
        self._declared_fields = self._declared_fields | {"source": source}
        return super().get_fields()


class TypeReportSerializer(ReportStepSerializer):
    time_zone = serializers.CharField(source="period.zone")
    endings = ReportEndingSerializer(many=True, help_text="The moves behind the outcomes.")
    statuses = serializers.DictField(child=StaysSerializer())
    step = serializers.CharField(source="unit", help_text=f"One of: {', '.join(UNITS)}.")
    steps = ReportStepSerializer(many=True)


class ReportViewSet(ApiMixin, GenericViewSet[Any]):
    serializer_class = TypeReportSerializer
    lookup_field = "type"
    lookup_value_regex = "[^/]+"
    needs = {"*": None}

    @extend_schema(parameters=[OpenApiParameter("type", str, "path"), ReportQuery])
    def retrieve(self, request: Request, type: str) -> Response:
        """Arrivals, outcomes and the time in each status, for one ticket type and a period."""
        if (ticket_type := registry.find(type)) is None:
            raise Http404
        if ticket_type not in visible_types(request.user):
            detail = "This needs the permission tickets.view_ticket, or that to view the subjects."
            raise Forbidden("missing_permission", detail)
        query = ReportQuery.read(request)
        zone = query.get("time_zone", UTC)
        period = Period.read(query.get("from", ""), query.get("to", ""), zone)
        return Response(TypeReportSerializer(figures(ticket_type, period)).data)
