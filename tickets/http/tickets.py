"""The application API's routes for tickets of any type."""

from typing import Any

import msgspec
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from tickets.diagnosis import LABELS, diagnose
from tickets.http.base import ApiMixin
from tickets.models import Move, Pass, Ticket


class MoveSerializer(serializers.ModelSerializer[Move]):
    class Meta:
        model = Move
        fields = ("action", "actor", "at", "stay", "arguments")

    def get_fields(self) -> dict[str, Any]:
        return {
            "from": serializers.CharField(source="source", allow_null=True),
            "to": serializers.CharField(source="target"),
            **super().get_fields(),
        }


class PassSerializer(serializers.ModelSerializer[Pass]):
    handler = serializers.CharField(source="version.name")
    queue = serializers.CharField(source="version.queue_id")
    version = serializers.IntegerField(source="version.number")
    reason = serializers.CharField(source="record.reason", help_text="An intent, not a result.")
    steps = serializers.SerializerMethodField()
    due_at = serializers.DateTimeField(source="record.due_at", allow_null=True)
    error_code = serializers.CharField(source="record.error_code")
    error = serializers.CharField(source="record.error")
    block = serializers.CharField(source="record.block")
    log = serializers.ListField(source="record.log", child=serializers.CharField())
    inputs = serializers.SerializerMethodField()

    class Meta:
        model = Pass
        exclude = ("ticket", "fingerprint", "inputs_json", "record_json")

    def get_steps(self, row: Pass) -> list[dict[str, Any]]:
        return msgspec.to_builtins(row.record.steps)

    def get_inputs(self, row: Pass) -> dict[str, Any]:
        return msgspec.to_builtins(row.inputs)


class EvidenceSerializer(serializers.Serializer[Any]):
    topic = serializers.CharField()
    text = serializers.CharField()


class DiagnosisSerializer(serializers.Serializer[Any]):
    code = serializers.ChoiceField(list(LABELS))
    summary = serializers.CharField()
    next_step = serializers.CharField()
    evidence = EvidenceSerializer(many=True)
    ticket = serializers.IntegerField()
    status = serializers.CharField(help_text="What is saved.")
    reason = serializers.CharField(help_text="What this stay's last pass intended.")
    refusal = serializers.CharField(allow_null=True)
    deadline = serializers.DateTimeField(allow_null=True)
    due_at = serializers.DateTimeField(allow_null=True)


class TicketViewSet(ApiMixin, GenericViewSet[Ticket]):
    queryset = Ticket.objects.all()
    lookup_value_regex = r"\d{1,18}"
    needs = {"*": "tickets.view_ticket"}

    @extend_schema(responses=MoveSerializer(many=True))
    @action(detail=True)
    def history(self, request: Request, pk: str) -> Response:
        """Every move, oldest first."""
        return self._page(self.get_object().moves.order_by("stay"), MoveSerializer)

    @extend_schema(responses=PassSerializer(many=True))
    @action(detail=True)
    def passes(self, request: Request, pk: str) -> Response:
        """Passes, newest first. Those in a row that went the same way are one, with a count."""
        passes = self.get_object().passes.select_related("version").defer("version__workspace")
        return self._page(passes.order_by("-id"), PassSerializer)

    @extend_schema(responses=DiagnosisSerializer)
    @action(detail=True)
    def diagnosis(self, request: Request, pk: str) -> Response:
        """Why the ticket is where it is, and what to do next."""
        return Response(DiagnosisSerializer(diagnose(self.get_object().pk)).data)

    def _page(self, rows: QuerySet[Any], serializer: type[serializers.Serializer[Any]]) -> Response:
        return self.get_paginated_response(serializer(self.paginate_queryset(rows), many=True).data)
