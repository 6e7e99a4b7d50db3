from typing import Any

import msgspec
from django.utils import timezone
from rest_framework import serializers

from tickets.declaring import registry
from tickets.declaring.secrets import shown_payload
from tickets.diagnosis import LABELS
from tickets.engine import events
from tickets.http.formats import FixedFormats
from tickets.http.strict import Filters, Strict
from tickets.models import Event, Move, Pass, Ticket
from tickets.models.tickets import MAX_LANE, MAX_PRIORITY


class LaneField(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        options["help_text"] = "The lanes of a queue take turns."
        super().__init__(max_length=MAX_LANE, allow_blank=True, trim_whitespace=False, **options)


class PriorityField(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        options["help_text"] = "Within a lane, a higher one goes sooner."
        super().__init__(min_value=-MAX_PRIORITY, max_value=MAX_PRIORITY, **options)


class TicketFilters(Filters):
    type = serializers.CharField()
    status = serializers.ListField(source="status__in", child=serializers.CharField())
    key = serializers.CharField(trim_whitespace=False)
    parent = serializers.IntegerField(min_value=0, max_value=2**63 - 1)  # type: ignore[assignment]
    diagnosis = serializers.ChoiceField(list(LABELS))
    lane = serializers.CharField(trim_whitespace=False)


class NewTicketSerializer(Strict):
    type = serializers.CharField()
    key = serializers.RegexField(
        r"^[^/]*\Z",
        required=False,
        trim_whitespace=False,
        error_messages={"invalid": "A key is part of an address, so it has no slash."},
    )
    inputs = serializers.DictField(required=False)
    lane = LaneField(required=False)
    priority = PriorityField(required=False)


class TicketSerializer(FixedFormats, serializers.ModelSerializer[Ticket]):
    finished = serializers.SerializerMethodField()
    diagnosis = serializers.CharField(help_text="The code of its diagnosis.")
    outcome = serializers.SerializerMethodField()
    memory = serializers.SerializerMethodField()
    progress = serializers.JSONField(allow_null=True)
    children = serializers.JSONField(source="child_counts")

    class Meta:
        model = Ticket
        fields = (
            *("id", "type", "key", "status", "status_entered_at", "stay", "created_at"),
            *("finished", "outcome", "diagnosis", "paused", "memory", "progress"),
            *("parent", "children", "lane", "priority", "erased_at"),
        )

    def get_finished(self, ticket: Any) -> bool:
        return ticket.diagnosis == "finished"

    def get_outcome(self, ticket: Ticket) -> str | None:
        return ticket.outcome or None

    def get_memory(self, ticket: Ticket) -> dict[str, Any]:
        return ticket.memory or {}


class EventSerializer(Strict, FixedFormats, serializers.ModelSerializer[Event]):
    id = serializers.CharField(source="sender_id", help_text="Yours. A repeat changes nothing.")
    payload = serializers.DictField(required=False, allow_null=True)
    state = serializers.SerializerMethodField()

    class Meta:
        model = Event
        fields = ("id", "name", "payload", "state", "count", "actor", "at", "used_at", "expires_at")
        read_only_fields = ("count", "actor", "at", "used_at", "expires_at")

    def get_state(self, event: Event) -> str:
        return events.state_of(event, event.ticket, timezone.now())

    def to_representation(self, event: Event) -> dict[str, Any]:
        payload = shown_payload(event.ticket.type, event.name, event.payload)
        name = registry.names(event.ticket.type).of("event", event.name)
        return super().to_representation(event) | {"name": name, "payload": payload}


class ReferenceSerializer(serializers.Serializer[Any]):
    reference = serializers.CharField(source="value")


class AcceptedSerializer(serializers.Serializer[Any]):
    state = serializers.ChoiceField(["waiting", "duplicate", "late"])


class ActionSerializer(Strict):
    arguments = serializers.DictField(required=False)
    stay = serializers.IntegerField(required=False, help_text="Act only in this stay.")


class MoveSerializer(FixedFormats, serializers.ModelSerializer[Move]):
    class Meta:
        model = Move
        fields = ("action", "actor", "at", "stay", "arguments")

    def get_fields(self) -> dict[str, Any]:
        return {
            "from": serializers.CharField(source="source", allow_null=True),
            "to": serializers.CharField(source="target"),
            **super().get_fields(),
        }


class PassSerializer(FixedFormats, serializers.ModelSerializer[Pass]):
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


class LeadSerializer(FixedFormats):
    relation = serializers.CharField(help_text="descendant, delivery or earlier_delivery.")
    ticket = serializers.IntegerField()
    type = serializers.CharField()
    status = serializers.CharField()
    code = serializers.ChoiceField(list(LABELS))
    summary = serializers.CharField()
    next_step = serializers.CharField()


class DiagnosisSerializer(FixedFormats):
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
    needs_attention = serializers.BooleanField(help_text="Something failed, or somebody must act.")
    leads = LeadSerializer(many=True, help_text="Other tickets that explain this one.")
    nobody_can_act = serializers.BooleanField(help_text="It is a task that nobody is able to do.")


class ForecastQuery(Filters):
    action = serializers.CharField(
        required=False, help_text="An action to call first, for which you have the permission."
    )


class ForecastSerializer(FixedFormats):
    status = serializers.CharField(help_text="If it is not known: as far as can be told.")
    finished = serializers.BooleanField()
    known = serializers.BooleanField()
    summary = serializers.CharField(help_text="What would happen and why, or why it is not known.")
