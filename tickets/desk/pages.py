"""The pages of tickets, queues, workers and versions. No form writes any of them."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import NoReverseMatch, reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from blocks.contract import split_queue
from tickets.declaring import registry
from tickets.desk import filters, live
from tickets.desk.base import ReadOnlyPage
from tickets.desk.refusals import Unusable
from tickets.desk.search import SEARCHED_BY_PART, search
from tickets.desk.tickets import Desk
from tickets.diagnosis import words
from tickets.diagnosis.busy_lanes import MOST_LANES, busy_lanes
from tickets.engine import controls
from tickets.engine.actors import Actor
from tickets.errors import TicketError
from tickets.models import Queue, Reference, Ticket, Version, Worker
from tickets.models.tickets import ERASED_KEY_PREFIX, stored_keys


@admin.register(Ticket)
class TicketAdmin(Desk, ReadOnlyPage):
    list_display = ("id", "type", "key", "ticket_status", "ticket_diagnosis", "ticket_age")
    list_filter = (filters.TypeFilter, *Desk.list_filter)
    linked_lookups = ("trouble", "trouble__gt", "last_ending", "parent__id__exact")
    search_fields = ("key",)
    search_help_text = (
        "A ticket's id, key, reference or lane, or a part of a recent key or reference"
    )
    fields = ("type", "key", "status", "outcome", "stay", "created_at", "subject")
    readonly_fields = ("subject",)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Ticket], search_term: str
    ) -> tuple[QuerySet[Ticket], bool]:
        if not (term := search_term.strip()):
            return queryset, False
        found = Q(
            type__in=[each.name for each in registry.types()],
            key__in=stored_keys(term),
            parent=None,
        )
        found |= Q(lane__gt="", lane=term)
        if term.isascii() and term.isdecimal() and len(term) < 19:
            found |= Q(pk=int(term))
        # As a subquery inside an OR, this would make the database read every ticket.
        found |= Q(
            pk__in=list(Reference.objects.filter(value=term).values_list("ticket", flat=True))
        )
        if Ticket.objects.filter(found).exists():
            return queryset.filter(found), False
        # An erased ticket has a digest for a key.
        keyed = _newest(Ticket).filter(key__isnull=False).exclude(key__startswith=ERASED_KEY_PREFIX)
        keys = search(keyed, ["key"], term).values("pk")
        references = search(_newest(Reference), ["value"], term).values("ticket")
        return queryset.filter(pk__in=keys.union(references)), False

    def subject(self, ticket: Ticket) -> str:
        ticket_type = registry.find(ticket.type)
        subjects = ticket_type.subjects if ticket_type else None
        subject = None if subjects is None else subjects.filter(ticket=ticket).first()
        if subject is None:
            return "None"
        try:
            name = f"admin:{subject._meta.app_label}_{subject._meta.model_name}_change"
            return format_html('<a href="{}">{}</a>', reverse(name, args=[subject.pk]), subject)
        except NoReverseMatch:
            return str(subject)


@admin.register(Queue)
class QueueAdmin(ReadOnlyPage):
    """The pages of queues. The dashboard stands in for their list."""

    _has_live_pages = True
    change_form_template = "usher/desk/queue.html"
    fields = ("name", "active", "paused", "changes")
    readonly_fields = ("changes",)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        figures = live.figures(request)
        page = partial(self.render, request, "dashboard_page.html", title="Queues", figures=figures)
        return live.answer(request, figures.pulse, page)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if request.method != "POST":
            return super().change_view(request, object_id, *args, **kwargs)
        queue = self.get_object(request, unquote(object_id))
        if queue is None or not request.user.has_perm("tickets.pause_queue"):
            raise PermissionDenied
        if request.POST.get("operation") not in ("pause", "resume"):
            raise Unusable("A queue can be paused or resumed.")
        paused, reason = request.POST["operation"] == "pause", request.POST.get("reason", "")
        try:
            controls.pause_queue(queue.name, paused, Actor.of(request.user), reason)
            messages.success(request, f"{queue} is {'paused' if paused else 'running again'}.")
        except TicketError as error:
            messages.warning(request, f"Nothing was changed. {error}")
        return HttpResponseRedirect(request.get_full_path())

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        name = context["original"].name
        context["type_name"], context["status"] = split_queue(name)
        context |= {"lanes": busy_lanes(name), "most_lanes": MOST_LANES}
        return super().render_change_form(request, context, *args, **kwargs)

    def changes(self, queue: Queue) -> str:
        rows = (
            (words.clock(n.at), n.action, (n.arguments or {}).get("version", ""), n.actor, n.text)
            for n in queue.notes.order_by("-pk")[:50]
        )
        return format_html_join("", "<p>{}: <b>{} {}</b> by {}. {}</p>", rows)


@admin.register(Worker)
class WorkerAdmin(ReadOnlyPage):
    list_display = ("name", "live", "runs", "key", "seen_at")
    list_select_related = ("key",)
    ordering = ("-seen_at",)

    @admin.display(boolean=True)
    def live(self, worker: Worker) -> bool:
        return worker.live_until > timezone.now()

    @admin.display(description="release")
    def runs(self, worker: Worker) -> str | None:
        older = worker.older_release
        return f"{older}, older than the backend" if older else worker.release


@admin.register(Version)
class VersionAdmin(ReadOnlyPage):
    list_display = ("__str__", "queue", "drawers", "author", "created_at", "note")
    list_select_related = ("queue",)
    list_filter = ("queue",)
    exclude = ("workspace",)
    ordering = ("-pk",)

    @admin.display(description="drawn by")
    def drawers(self, version: Version) -> str | None:
        return ", ".join(version.drawn_by) or None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Version]:
        return super().get_queryset(request).defer("workspace")


def _newest(model: Any) -> QuerySet[Any]:
    last = model.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    return model.objects.filter(pk__gt=last - SEARCHED_BY_PART)
