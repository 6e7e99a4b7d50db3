"""The application API's routes for tickets of any type."""

from datetime import UTC
from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.viewsets import GenericViewSet

from tickets.declaring import registry
from tickets.diagnosis import Codes, diagnose
from tickets.engine import act, by_reference, create, send_event
from tickets.engine.actors import Actor
from tickets.errors import require_known
from tickets.http import serializers
from tickets.http.base import ApiMixin
from tickets.http.formats import untranslated
from tickets.http.strict import checked
from tickets.models import Ticket
from tickets.models.records import with_inputs
from tickets.models.tickets import stored_keys
from tickets.simulation import forecast as forecasts

ID = OpenApiParameter(
    "id", str, "path", description="The ticket's id, `TYPE:KEY` or `TYPE@REFERENCE`."
)
ID_PATTERN = r"[0-9]{1,18}|[A-Za-z][^/:@\x00]*[:@][^/\x00]+"

BY_ID = ("retrieve", "history", "passes", "diagnosis", "forecast", "events", "references", "call")


def find_ticket(name: str) -> Ticket:
    """The ticket that an address names, in one of the ways of `ID`."""
    type_name, _, reference = name.partition("@")
    if ticket_type := registry.find(type_name) if reference else None:
        return by_reference(ticket_type, reference)
    type_name, by_key, key = name.partition(":")
    if by_key:
        named = Ticket.objects.filter(type=type_name, key__in=stored_keys(key), parent=None)
        return get_object_or_404(named.order_by("-pk")[:1])
    if reference:
        raise Http404
    return get_object_or_404(Ticket, pk=name)


@extend_schema_view(**{name: extend_schema(parameters=[ID]) for name in BY_ID})
class TicketViewSet(ApiMixin, GenericViewSet[Ticket]):
    queryset = Ticket.objects.all()
    serializer_class = serializers.TicketSerializer
    lookup_value_regex = ID_PATTERN
    # Creating, sending and acting each need a permission besides, which depends on what is asked.
    needs = {"*": "tickets.view_ticket"}

    def get_object(self) -> Ticket:
        return find_ticket(self.kwargs["pk"])

    @extend_schema(parameters=[serializers.TicketFilters])
    def list(self, request: Request) -> Response:
        """Tickets, newest first."""
        filters, codes = serializers.TicketFilters.read(request), Codes()
        tickets = Ticket.objects.annotate(diagnosis=codes.expression())
        if code := filters.pop("diagnosis", None):
            tickets = tickets.filter(codes.having(code))
        if "type" not in filters and "parent" not in filters and filters:
            filters["type__in"] = [each.name for each in registry.types()]  # For the indexes.
        if statuses := filters.pop("status__in", None):
            tickets = tickets.filter(registry.in_statuses(statuses))
        if "lane" in filters:
            filters["lane__gt"] = ""  # For its index.
        if "key" in filters and "parent" not in filters:
            filters["parent"] = None
        if "key" in filters:
            filters["key__in"] = stored_keys(filters.pop("key"))
        return self._page(tickets.filter(**filters).order_by("-id"), serializers.TicketSerializer)

    @extend_schema(request=serializers.NewTicketSerializer)
    def create(self, request: Request) -> Response:
        """Create a ticket of any type, from that type's inputs."""
        body = checked(serializers.NewTicketSerializer, request.data)
        [name] = require_known("type", [body.pop("type")], [each.name for each in registry.types()])
        ticket_type = registry.get(name)
        Actor.of(request.user).check_create(ticket_type, body.get("inputs", {}))
        return self._show(create(ticket_type, by=request.user, **body), status=201)

    def retrieve(self, request: Request, pk: str) -> Response:
        return self._show(self.get_object())

    @extend_schema(responses=serializers.MoveSerializer(many=True))
    @action(detail=True)
    def history(self, request: Request, pk: str) -> Response:
        """Every move, oldest first."""
        return self._page(self.get_object().moves.order_by("stay"), serializers.MoveSerializer)

    @extend_schema(responses=serializers.PassSerializer(many=True))
    @action(detail=True)
    def passes(self, request: Request, pk: str) -> Response:
        """Passes, newest first. Those in a row that went the same way are one, with a count."""
        passes = self.get_object().passes.select_related("version").defer("version__workspace")
        rows: QuerySet[Any] = passes.order_by("-id")
        page = with_inputs(self.paginate_queryset(rows) or ())
        return self.get_paginated_response(serializers.PassSerializer(page, many=True).data)

    @extend_schema(responses=serializers.DiagnosisSerializer)
    @action(detail=True)
    def diagnosis(self, request: Request, pk: str) -> Response:
        """Why the ticket is where it is, and what to do next."""
        with timezone.override(UTC), untranslated():  # Its sentences have times in them.
            diagnosis = forecasts.advised(diagnose(self.get_object().pk), by=request.user)
            return Response(serializers.DiagnosisSerializer(diagnosis).data)

    @extend_schema(parameters=[serializers.ForecastQuery], responses=serializers.ForecastSerializer)
    @action(detail=True)
    def forecast(self, request: Request, pk: str) -> Response:
        """Where the ticket would be once its handlers had come to their next wait. It changes
        nothing."""
        ticket, name = self.get_object(), serializers.ForecastQuery.read(request).get("action")
        press = forecasts.Press.named(ticket.type, name) if name else None
        with timezone.override(UTC), untranslated():
            found = forecasts.forecast(ticket, press, by=request.user)
            return Response(serializers.ForecastSerializer(found).data)

    @extend_schema(responses=serializers.ReferenceSerializer(many=True))
    @action(detail=True)
    def references(self, request: Request, pk: str) -> Response:
        """The references that were attached to the ticket, oldest first."""
        rows = self.get_object().references.order_by("id")
        return self._page(rows, serializers.ReferenceSerializer)

    @extend_schema(responses=serializers.EventSerializer(many=True))
    @action(detail=True)
    def events(self, request: Request, pk: str) -> Response:
        """Every event that was sent to the ticket, oldest first, and what became of it."""
        return self._page(self.get_object().events.order_by("id"), serializers.EventSerializer)

    @extend_schema(
        parameters=[ID],
        request=serializers.EventSerializer,
        responses={202: serializers.AcceptedSerializer},
    )
    @events.mapping.post
    def send_event(self, request: Request, pk: str) -> Response:
        """Put an event in the ticket's inbox."""
        ticket, body = self.get_object(), checked(serializers.EventSerializer, request.data)
        state = send_event(ticket, id=body.pop("sender_id"), by=request.user, **body)
        return Response({"state": state}, status=202)

    @extend_schema(request=serializers.ActionSerializer)
    @action(detail=True, methods=["post"], url_path=r"actions/(?P<name>[^/]+)")
    def call(self, request: Request, pk: str, name: str) -> Response:
        """Call an action for which you have the permission."""
        ticket, body = self.get_object(), checked(serializers.ActionSerializer, request.data)
        act(ticket, name, by=request.user, **body)
        return self._show(ticket)

    def _show(self, ticket: Ticket, status: int = 200) -> Response:
        fresh = Ticket.objects.annotate(diagnosis=Codes().expression()).get(pk=ticket.pk)
        return Response(serializers.TicketSerializer(fresh).data, status=status)

    def _page(self, rows: QuerySet[Any], serializer: type[Serializer[Any]]) -> Response:
        return self.get_paginated_response(serializer(self.paginate_queryset(rows), many=True).data)
