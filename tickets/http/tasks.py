"""The application API's routes for tasks, as the token's user, who needs no permission for them.

Each route first asks whether the user may see the task, and only then reads the request. So a task
that they may not see gets the same answer as one that does not exist, whatever else is wrong.
"""

from collections.abc import Callable
from datetime import UTC
from typing import Any

from django.http import Http404
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.viewsets import GenericViewSet

from tickets import engine, worklist
from tickets.engine import references
from tickets.engine.tasks.rights import LEAD
from tickets.errors import Forbidden, Stale, TicketError
from tickets.http import task_serializers as shapes
from tickets.http.base import ApiMixin, Pages
from tickets.http.formats import untranslated
from tickets.http.serializers import ActionSerializer
from tickets.http.strict import checked
from tickets.http.tickets import ID, ID_PATTERN, find_ticket
from tickets.worklist import Detail, Narrowing, Worklist


class _Tasks(ApiMixin, GenericViewSet[Any]):
    lookup_value_regex = ID_PATTERN
    needs = {"*": None}

    def handle_exception(self, exc: Exception) -> Response:
        # Their words would give away the id behind a key, or that a reference is taken.
        hidden = isinstance(exc, TicketError) and exc.code in ("not_found", references.UNKNOWN)
        return super().handle_exception(Http404() if hidden else exc)

    def task(self) -> Detail:
        with timezone.override(UTC), untranslated():
            return worklist.detail(self.request.user, find_ticket(self.kwargs["pk"]).pk)

    def open_task(self, action: str | None = None) -> Detail:
        """A user who repeats the `action` with which they did the task is told so."""
        if (done := (task := self.task()).item.done) is None:
            return task
        if done.action == action:
            raise Stale("stale", f"You have done “{done.label}” already.")
        raise Http404


class TaskViewSet(_Tasks):
    serializer_class = shapes.TaskSerializer

    @extend_schema(parameters=[shapes.TaskFilters])
    def list(self, request: Request) -> Response:
        """Your open tasks and those that you may claim, soonest due first; or another `list`."""
        filters, limit = shapes.TaskFilters.read(request), Pages().get_page_size(request)
        name, cursor = filters.pop("list", "open"), ",".join(request.query_params.getlist("cursor"))
        with timezone.override(UTC), untranslated():
            found = Worklist(request.user).page(
                name, Narrowing(**filters), cursor=cursor, limit=limit
            )
        address = request.build_absolute_uri()
        following = found.next and replace_query_param(address, "cursor", found.next)
        results = shapes.TaskSerializer(found.items, many=True).data
        return Response({"results": results, "next": following})

    @extend_schema(parameters=[shapes.TaskNarrowing], responses=shapes.TaskCountsSerializer)
    @action(detail=False)
    def counts(self, request: Request) -> Response:
        """How long your lists of open tasks are."""
        lists, narrowing = Worklist(request.user), Narrowing(**shapes.TaskNarrowing.read(request))
        people = [{"person": user, "count": count} for user, count in lists.people(narrowing)]
        return Response(
            shapes.TaskCountsSerializer(lists.counts(narrowing) | {"people": people}).data
        )

    @extend_schema(parameters=[ID], responses=shapes.TaskDetailSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        """One task, with the fields that it shows, its story and its forms."""
        task = self.task()
        with timezone.override(UTC), untranslated():
            return Response(shapes.TaskDetailSerializer(task, context={"user": request.user}).data)

    @extend_schema(parameters=[ID], request=ActionSerializer, responses=shapes.TaskActedSerializer)
    @action(detail=True, methods=["post"], url_path=r"actions/(?P<name>[^/]+)")
    def call(self, request: Request, pk: str, name: str) -> Response:
        """Call one of a task's actions."""
        item = self.open_task(name).item
        # A later stay may be a task that this user may not see.
        body: Any = {"stay": item.stay} | checked(ActionSerializer, request.data)
        status = engine.act(item.id, name, by=request.user, **body)
        return Response({"status": status, "next_task": Worklist(request.user).next(item.id)})

    @extend_schema(parameters=[ID, shapes.AssigneeQuery], responses=shapes.AssigneesSerializer)
    @action(detail=True)
    def assignees(self, request: Request, pk: str) -> Response:
        """Those to whom you could assign the task."""
        if not (task := self.open_task()).may_assign:
            raise Forbidden("not_allowed", "This is only for whoever has the task, or a lead.")
        found = engine.assignable(task.item.ticket, **shapes.AssigneeQuery.read(request))
        return Response(shapes.AssigneesSerializer(found).data)

    @extend_schema(request=shapes.HandOverSerializer, responses=shapes.HandedOverSerializer)
    @action(detail=False, methods=["post"], url_path="hand-over")
    def hand_over(self, request: Request) -> Response:
        """Hand over all of a person's tasks. Unless they are your own, you must be a lead."""
        own = request.data.get("person") == request.user.get_username()
        if not (own or Worklist(request.user).is_lead):
            detail = f"Handing over another person's tasks needs the permission {LEAD}."
            raise Forbidden("missing_permission", detail)
        done = engine.hand_over(**checked(shapes.HandOverSerializer, request.data), by=request.user)
        kept = [{"id": pk, "code": why.code, "detail": why.detail} for pk, why in done.kept.items()]
        return Response({"given": done.given, "kept": kept})


def _changes(body: Any) -> Callable[[Any], Any]:
    described = extend_schema(parameters=[ID], request=body, responses=shapes.AssignmentSerializer)
    return lambda method: described(action(detail=True, methods=["post"])(method))


class AssignmentViewSet(_Tasks):
    @_changes(shapes.TaskClaimSerializer)
    def claim(self, request: Request, pk: str) -> Response:
        """Take a task that is open to you. Of several claims, one wins."""
        return self._change(engine.claim, shapes.TaskClaimSerializer, request.user)

    @_changes(shapes.TaskReleaseSerializer)
    def release(self, request: Request, pk: str) -> Response:
        """Give a task back to its groups."""
        return self._change(engine.release, shapes.TaskReleaseSerializer, None)

    @_changes(shapes.TaskAssignSerializer)
    def assign(self, request: Request, pk: str) -> Response:
        """Give a task that you have, or lead, to someone who can act on it."""
        return self._change(engine.assign, shapes.TaskAssignSerializer, None)

    def _change(self, change: Callable[..., None], shape: Any, assignee: Any) -> Response:
        item = self.open_task().item
        body = {"stay": item.stay} | checked(shape, self.request.data)
        change(item.id, by=self.request.user, **body)
        answer = {"id": item.id, "assignee": body.get("user", assignee)}
        return Response(shapes.AssignmentSerializer(answer).data)
