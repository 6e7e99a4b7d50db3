from typing import Any

from rest_framework import serializers

from backend.orders.models import Offer, Order, Provider, Service
from backend.orders.ticket_types import service_request
from tickets.http import Filters, LaneField, PriorityField, Strict
from tickets.http.formats import FixedFormats

MAX_SERVICES = 1000


class IdField(serializers.PrimaryKeyRelatedField[Any]):
    """Reads an id as any other whole number. DRF's own refuses "7.0"."""

    def __init__(self, **options: Any) -> None:
        super().__init__(pk_field=serializers.IntegerField(), **options)


class ServiceSerializer(Strict, FixedFormats, serializers.ModelSerializer[Service]):
    class Meta:
        model = Service
        fields = ("id", "name", "is_active")


class ProviderSerializer(Strict, FixedFormats, serializers.ModelSerializer[Provider]):
    serializer_related_field = IdField

    class Meta:
        model = Provider
        fields = ("id", "name", "is_active", "services")

    def to_internal_value(self, data: Any) -> Any:
        services = data.get("services", [])
        if not isinstance(services, list) or len(services) > MAX_SERVICES:
            why = f"Give a list of at most {MAX_SERVICES} ids."
            raise serializers.ValidationError({"services": [why]})
        return super().to_internal_value(data)


class OrderSerializer(Strict, FixedFormats, serializers.ModelSerializer[Order]):
    serializer_related_field = IdField
    status = serializers.CharField(source="ticket.status", read_only=True)
    status_entered_at = serializers.DateTimeField(source="ticket.status_entered_at", read_only=True)
    lane = LaneField(source="ticket.lane", required=False)
    priority = PriorityField(source="ticket.priority", required=False)

    class Meta:
        model = Order
        exclude = ("request_digest", "search_restarted_at", "earlier_rounds")


class OrderPatchSerializer(Strict, FixedFormats, serializers.ModelSerializer[Order]):
    on_hold = serializers.BooleanField(required=False)
    hold_reason = serializers.CharField(required=False, allow_blank=True, max_length=2000)

    class Meta:
        model = Order
        fields = ("on_hold", "hold_reason", "client", "description")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "hold_reason" in attrs and "on_hold" not in attrs:
            raise serializers.ValidationError({"hold_reason": ["Send it with on_hold."]})
        return attrs


class ByProviderSerializer(Strict):
    provider = IdField(queryset=Provider.objects.all())


class ReasonSerializer(Strict):
    reason = serializers.CharField(required=False, allow_blank=True, max_length=2000)


class OfferSerializer(FixedFormats, serializers.ModelSerializer[Offer]):
    service = serializers.IntegerField(source="order.service_id")
    price = serializers.DecimalField(source="order.price", max_digits=12, decimal_places=2)
    currency = serializers.CharField(source="order.currency")
    description = serializers.CharField(source="order.description")

    class Meta:
        model = Offer
        exclude = ("state",)


class ServiceFilters(Filters):
    is_active = serializers.BooleanField()


class ProviderFilters(ServiceFilters):
    services = serializers.IntegerField(min_value=0, max_value=2**63 - 1)


class OrderFilters(Filters, FixedFormats):
    status = serializers.ListField(
        source="ticket__status__in", child=serializers.ChoiceField(list(service_request.statuses))
    )
    service = serializers.IntegerField(min_value=0, max_value=2**63 - 1)
    provider = serializers.IntegerField(min_value=0, max_value=2**63 - 1)
    client = serializers.CharField()
    paid = serializers.BooleanField()
    on_hold = serializers.BooleanField()
    closed_reason = serializers.CharField()
    created_after = serializers.DateTimeField(source="created_at__gte")
    created_before = serializers.DateTimeField(source="created_at__lt")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # These change no result. They let the indexes serve.
        if "ticket__status__in" in attrs:
            attrs["ticket__type"] = service_request.name
        if "closed_reason" in attrs:
            attrs["closed_reason__gt"] = ""
        return attrs
