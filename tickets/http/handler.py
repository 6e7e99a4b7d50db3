"""The handler API. `handlers.wire` describes the batched routes."""

import contextlib
from collections.abc import Iterable
from typing import Any, TypeVar, cast

import msgspec
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request
from rest_framework.views import APIView

from codegen import CompileError
from codegen.needs import needed
from handlers import wire
from tickets.declaring import registry
from tickets.declaring.arguments import is_whole
from tickets.engine import (
    actions,
    admission,
    claims,
    contexts,
    first_names,
    lines,
    reconciliation,
    reports,
)
from tickets.engine.actors import Actor
from tickets.engine.transactions import sqlite_batch_lock
from tickets.errors import Forbidden, TicketError, require_known
from tickets.http.auth import HandlerKeyAuthentication, HasHandlerAPIKey
from tickets.http.base import ApiMixin, read_json
from tickets.models import CalendarEdition, HandlerKey, Installation, Ticket, Version

Body = TypeVar("Body")


class SingleAction(msgspec.Struct, forbid_unknown_fields=True):
    """Strict, since a mistyped `stay` would quietly remove the fence."""

    lease: wire.Name | None = None
    stay: wire.Stay | None = None
    arguments: dict[str, Any] = {}


class HandlerView(ApiMixin, APIView):
    authentication_classes = (HandlerKeyAuthentication,)
    permission_classes = (HasHandlerAPIKey,)
    schema = None
    stale_status = 404

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        # Every answer is JSON in Usher's own words, so there is no format or language to choose.
        self.format_kwarg = None
        self.check_permissions(request)

    @property
    def key(self) -> HandlerKey:
        return cast(HandlerKey, self.request.auth)

    def body(self, shape: type[Body]) -> Body:
        return read_json(self.request.stream, shape, wire.MAX_REQUEST_BYTES)

    def check_queues(self, queues: Iterable[str]) -> None:
        for queue in queues:
            if queue not in self.key.queues:
                require_known("queue", [queue], registry.queues())
                raise Forbidden("wrong_queue", f"This key does not have the queue {queue}.")


def _json(value: Any) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(value), content_type="application/json")


class ScheduleView(HandlerView):
    def post(self, request: Request) -> HttpResponse:
        body = self.body(wire.ScheduleRequest)
        asked = {name: registry.present_queue(name) for name in body.queues}
        body.queues = list(dict.fromkeys(asked.values()))
        self.check_queues(body.queues)
        schedule = reconciliation.reconcile(self.key, body)
        if asked and schedule.queues:  # A worker knows a queue by the name that it was given.
            schedule.queues = {name: schedule.queues[present] for name, present in asked.items()}
        return _json(schedule)


class ClaimsView(HandlerView):
    def post(self, request: Request) -> HttpResponse:
        body = self.body(wire.ClaimRequest)
        body.queue = registry.present_queue(body.queue)
        self.check_queues([body.queue])
        claim = first_names.claim(claims.claim(body.queue, body.limit))
        if claim.tickets and not body.release:
            # A worker of 0.1.0 keeps a failure to compile for as long as this digest stays the
            # same, even one that was caused by the contract of an older web process.
            claim.contract += f"-{claim.now:%Y%m%d%H%M}"
        return _json(claim)


class VersionView(HandlerView):
    def get(self, request: Request, pk: int) -> HttpResponse:
        version = get_object_or_404(
            Version, pk=pk, queue__in=registry.queue_names(*self.key.queues)
        )
        contract, installation = registry.contract(), str(Installation.objects.get())
        answer = wire.Version(
            pk, version.name, version.workspace, contract, installation, number=version.number
        )
        answer = first_names.version(answer, version.queue_id)
        # With a block that only a newer worker knows, all of the contract may be needed.
        with contextlib.suppress(CompileError):
            answer.contract = needed(answer.workspace, msgspec.to_builtins(answer.contract))
        return _json(answer)


class CalendarView(HandlerView):
    def get(self, request: Request, edition: int) -> HttpResponse:
        return _json(msgspec.Raw(get_object_or_404(CalendarEdition, pk=edition).timetable))


class ActionsView(HandlerView):
    def post(self, request: Request) -> HttpResponse:
        body = self.body(wire.Actions)
        requests = [
            admission.Request(
                each.ticket, each.action, each.arguments, body.lease, None, each.effects, each.trace
            )
            for each in body.actions
        ]
        with sqlite_batch_lock():
            outcomes = actions.perform(requests, Actor.of(self.key), for_passes=True)
        return _json(wire.Answers([actions.answer_for(outcome) for outcome in outcomes]))


class TurnsView(HandlerView):
    def post(self, request: Request) -> HttpResponse:
        body = self.body(wire.Turns)
        body.queue = registry.present_queue(body.queue)
        self.check_queues([body.queue])
        return _json(wire.TurnAnswers(lines.exchange(body)))


class ReportsView(HandlerView):
    def post(self, request: Request) -> HttpResponse:
        body = self.body(wire.Reports)
        body.queue = registry.present_queue(body.queue)
        self.check_queues([body.queue])
        reports.record(body)
        return HttpResponse(status=204)


class ContextView(HandlerView):
    def get(self, request: Request, pk: int) -> HttpResponse:
        ticket = Ticket.objects.filter(pk=pk).first()
        ticket_type = ticket and registry.find(ticket.type)
        if not ticket or not ticket_type or ticket.queue not in self.key.queues:
            raise admission.out_of_scope(pk)
        [context] = contexts.read(ticket_type, [ticket])
        if isinstance(context, TicketError):
            raise context
        return _json(context)


class ActionView(HandlerView):
    def post(self, request: Request, pk: int, name: str) -> HttpResponse:
        body = self.body(SingleAction)
        if not is_whole(pk):
            raise admission.out_of_scope(pk)
        call = admission.Request(pk, name, body.arguments, body.lease, body.stay)
        [outcome] = actions.perform([call], Actor.of(self.key))
        if isinstance(outcome, TicketError):
            raise outcome
        return _json({"status": outcome.status})


BATCH_VIEWS = {
    "claims": ClaimsView.as_view(),
    "actions": ActionsView.as_view(),
    "turns": TurnsView.as_view(),
    "reports": ReportsView.as_view(),
    "schedule": ScheduleView.as_view(),
}
