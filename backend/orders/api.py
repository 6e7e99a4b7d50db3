"""The application API for services, providers and orders."""

from typing import Any

from django.db import transaction
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from backend.orders import serializers
from backend.orders.models import Offer, Order, Provider, Service
from backend.orders.services import place_order
from backend.orders.ticket_types import service_request
from tickets import Forbidden
from tickets.engine import act
from tickets.http import ApiMixin, Filters, Strict

MAX_IDEMPOTENCY_KEY = 150


class Resource(
    ApiMixin,
    mixins.CreateModelMixin,
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    GenericViewSet[Any],
):
    http_method_names = ["get", "post", "patch", "head"]
    lookup_value_regex = r"[0-9]{1,18}"
    filters: type[Filters]

    def filter_queryset(self, queryset: Any) -> Any:
        listing = self.action == "list"
        return queryset.filter(**self.filters.read(self.request)) if listing else queryset

    # A row and the wakes that it causes commit together.
    @transaction.atomic
    def perform_create(self, serializer: Any) -> None:
        serializer.save()

    @transaction.atomic
    def perform_update(self, serializer: Any) -> None:
        serializer.save()


def _needs(model: str) -> dict[str, str | None]:
    verbs = {"create": "add", "partial_update": "change", "*": "view"}
    return {name: f"orders.{verb}_{model}" for name, verb in verbs.items()}


@extend_schema_view(list=extend_schema(parameters=[serializers.ServiceFilters]))
class ServiceViewSet(Resource):
    queryset = Service.objects.order_by("id")
    serializer_class = serializers.ServiceSerializer
    filters = serializers.ServiceFilters
    needs = _needs("service")


@extend_schema_view(list=extend_schema(parameters=[serializers.ProviderFilters]))
class ProviderViewSet(Resource):
    queryset = Provider.objects.prefetch_related("services").order_by("id")
    serializer_class = serializers.ProviderSerializer
    filters = serializers.ProviderFilters
    needs = _needs("provider") | {"offers": "orders.view_order"}

    @extend_schema(responses=serializers.OfferSerializer(many=True))
    @action(detail=True)
    def offers(self, request: Request, pk: str) -> Response:
        """The offers that this provider can still take or turn down."""
        offers = self.get_object().offers.filter(state=Offer.State.OPEN, order__on_hold=False)
        page = self.paginate_queryset(offers.select_related("order").order_by("id"))
        return self.get_paginated_response(serializers.OfferSerializer(page, many=True).data)


def _order_action(name: str, body: Any) -> Any:
    """The route that calls one action, and answers with the order."""

    def view(self: "OrderViewSet", request: Request, pk: str) -> Response:
        ticket, given = self.get_object().ticket_id, body(data=request.data)
        given.is_valid(raise_exception=True)
        act(ticket, name, by=request.user, arguments=given.data)
        return self.retrieve(request)

    view.__name__ = name.replace("-", "_")
    view.__doc__ = service_request.actions[name].spec.help
    routed = action(detail=True, methods=["post"], url_path=name)(view)
    documented = None if body is Strict else body
    return extend_schema(request=documented, responses=serializers.OrderSerializer)(routed)


@extend_schema_view(list=extend_schema(parameters=[serializers.OrderFilters]))
class OrderViewSet(Resource):
    queryset = Order.objects.select_related("ticket").order_by("-ticket_id")
    serializer_class = serializers.OrderSerializer
    filters = serializers.OrderFilters
    # Each action has its own permission besides, which the engine checks.
    needs = {"create": "orders.add_order", "*": "orders.view_order"}

    take = _order_action("take", serializers.ByProviderSerializer)
    turn_down = _order_action("turn-down", serializers.ByProviderSerializer)
    decline = _order_action("decline", serializers.ByProviderSerializer)
    start = _order_action("start", serializers.ByProviderSerializer)
    complete = _order_action("complete", serializers.ByProviderSerializer)
    pay = _order_action("pay", Strict)
    cancel = _order_action("cancel", serializers.ReasonSerializer)

    @extend_schema(parameters=[OpenApiParameter("Idempotency-Key", location="header")])
    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Place an order. A repeat with the same `Idempotency-Key` returns the first one."""
        return super().create(request, *args, **kwargs)

    def perform_create(self, serializer: Any) -> None:
        key, user = self.request.headers.get("Idempotency-Key"), self.request.user
        if key is not None and not (0 < len(key) <= MAX_IDEMPOTENCY_KEY and key.isprintable()):
            why = f"Use 1 to {MAX_IDEMPOTENCY_KEY} printable characters."
            raise ValidationError({"Idempotency-Key": [why]})
        # Two applications may well pick the same key.
        key = key and f"{user.pk}:{key}"
        fields = dict(serializer.validated_data)
        lane_and_priority = fields.pop("ticket", {})
        serializer.instance = place_order(by=user, key=key, **fields, **lane_and_priority)

    @extend_schema(request=serializers.OrderPatchSerializer, responses=serializers.OrderSerializer)
    def partial_update(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Hold the order, lift its hold, or change what describes it."""
        order = self.get_object()
        patch = serializers.OrderPatchSerializer(data=request.data, partial=True)
        patch.is_valid(raise_exception=True)
        fields = dict(patch.validated_data)
        on_hold, reason = fields.pop("on_hold", None), fields.pop("hold_reason", None)
        if fields and not request.user.has_perm("orders.change_order"):
            raise Forbidden("missing_permission", "This needs the permission orders.change_order.")
        with transaction.atomic():
            # The action first: it locks the ticket, which always comes before the order.
            if on_hold is not None and (on_hold != order.on_hold or reason):
                name = "hold" if on_hold else "release-hold"
                act(order.ticket_id, name, by=request.user, arguments={"reason": reason})
            for field, value in fields.items():
                setattr(order, field, value)
            order.save(update_fields=fields)
        return self.retrieve(request)
