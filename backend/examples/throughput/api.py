from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from backend.examples.throughput.models import Report
from backend.examples.throughput.ticket_types import report
from tickets.engine import create
from tickets.http import ApiMixin, Strict
from tickets.schedules import schedule


class ReportSerializer(serializers.ModelSerializer[Report]):
    class Meta:
        model = Report
        fields = ("ticket", "period_start", "period_end", "finished")


class TimesSerializer(Strict):
    key = serializers.CharField(help_text="A name, so that a repeat starts no second schedule.")
    cron = serializers.CharField()
    time_zone = serializers.CharField(required=False)


class Reports(ApiMixin, mixins.ListModelMixin, GenericViewSet[Report]):
    """The stored figures, newest first."""

    queryset = Report.objects.exclude(finished=None).order_by("-id")
    serializer_class = ReportSerializer
    needs = {"start": "throughput.add_report", "*": "throughput.view_report"}

    def start(self, request: Request) -> Response:
        """Schedule reports, without the right to schedule every other type."""
        times = TimesSerializer(data=request.data)
        times.is_valid(raise_exception=True)
        inputs = {**times.validated_data, "child": report.name}
        key = inputs.pop("key")
        ticket = create(schedule, by=request.user, key=key, inputs=inputs)
        return Response({"ticket": ticket.pk}, status=201)
