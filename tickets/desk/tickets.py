"""The list and the page of tickets, or of their subjects."""

from datetime import UTC, datetime
from functools import partial
from typing import Any, ClassVar

import msgspec
from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import F, QuerySet, Value
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.html import format_html_join
from django.views.decorators.http import require_POST

from handlers.record import MAX_REFERENCES
from tickets.declaring import own_forms, registry
from tickets.declaring.types import TicketType
from tickets.desk import filters, forecasts, inbox, live, missed_runs, operations, tasks
from tickets.desk.action_page import FILLED, OPENS, ActionPage
from tickets.desk.base import Page
from tickets.desk.leads import Leads
from tickets.desk.operations import MAX_BULK, Operation, OperationForm, TicketsForm
from tickets.desk.refusals import Unusable
from tickets.desk.search import search_names, ticket_number
from tickets.desk.timeline import timeline
from tickets.diagnosis import Codes, words
from tickets.diagnosis.answer import diagnosis_of
from tickets.diagnosis.codes import badges
from tickets.diagnosis.facts import Facts
from tickets.engine import controls, wake
from tickets.engine.tasks.stranded import stranded_among
from tickets.http.errors import with_lock_timeouts
from tickets.models import Ticket


class Desk(Page):
    ticket_path = ""
    """The lookup from this admin's model to its ticket."""

    _has_live_pages = True
    change_form_template = "usher/desk/ticket.html"
    list_filter: ClassVar[tuple[Any, ...]] = (
        filters.StatusFilter,
        filters.DiagnosisFilter,
        tasks.WaitsForFilter,
        filters.AgeFilter,
        filters.LaneFilter,
        *filters.FOR_REPORTS,
    )
    ordering = ("-pk",)
    # Any other order would sort the whole table.
    sortable_by = ()

    def ticket_types(self) -> list[TicketType]:
        return registry.types()

    def ticket_of(self, obj: Any) -> Ticket | None:
        return obj.ticket if self.ticket_path else obj

    def offers(self, obj: Any, action: str) -> bool:
        """Override it to hide an action's button where the action would make no sense."""
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = super().get_queryset(request)
        if live.is_for_pulse(request):  # Building the diagnosis's SQL would be most of its cost.
            return rows.annotate(diagnosis_code=Value(""))
        return rows.annotate(diagnosis_code=Codes(self.ticket_path).expression())

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        if any(each.tasks for each in self.ticket_types()):
            rows = {row: self.ticket_of(row) for row in listing.result_list}
            found = stranded_among(rows.values())
            for row, ticket in rows.items():
                row.usher_is_stranded = ticket and ticket.pk in found
        return listing

    def get_csv_columns(self, request: HttpRequest) -> list[Any]:
        """With exact times, in place of an age in words."""
        listed = [name for name in super().get_csv_columns(request) if name != "ticket_age"]
        exact = ("id", "outcome", "created_at", "status_entered_at", "finished_at")
        return [*listed, *(self.ticket_path + name for name in exact)]

    @admin.display(description="status")
    def ticket_status(self, obj: Any) -> str | None:
        ticket = self.ticket_of(obj)
        return ticket.status if ticket else None

    @admin.display(description="diagnosis")
    def ticket_diagnosis(self, obj: Any) -> str | None:
        if not (ticket := self.ticket_of(obj)):
            return None
        is_stranded = getattr(obj, "usher_is_stranded", False)
        shown = badges(obj.diagnosis_code, ticket.type, ticket.status, is_stranded)
        return format_html_join(" ", '<span class="usher-badge {}">{}</span>', shown)

    @admin.display(description="in status for")
    def ticket_age(self, obj: Any) -> str | None:
        ticket = self.ticket_of(obj)
        return words.span(ticket.status_entered_at, timezone.now()) if ticket else None

    def _pulse(self, obj: Any) -> object:
        ticket = self.ticket_of(obj)
        return ticket and live.of_ticket(ticket, obj)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        obj = context["original"]
        if obj is not None and (ticket := self.ticket_of(obj)):
            leads = Leads(self.admin_site, request)
            # One reading serves the advice and the buttons, so that it names none that is missing.
            facts = Facts.of(ticket.pk)
            diagnosis = diagnosis_of(facts, leads.may_see)
            allowed = operations.operations_for(request.user, operations.types_of(ticket))
            objections = {
                each.id: each.objection(facts.ticket, request.user)
                for each in allowed.values()
                if each.applies(facts.ticket, facts.now)
                and (not each.action or self.offers(obj, each.name))
            }
            entries, older = timeline(ticket, _time(request.GET.get("before")))
            memory = ticket.memory or {}
            context["desk"] = {
                "ticket": ticket,
                "diagnosis": diagnosis,
                "leads": forecasts.of_leads(request, diagnosis, leads),
                "forecast": forecasts.of_advice(request, diagnosis, ticket, obj),
                "ask_first": True,
                "badges": badges(
                    diagnosis.code, ticket.type, diagnosis.status, diagnosis.nobody_can_act
                ),
                "task": tasks.card(facts, request.user),
                "operations": [allowed[name] for name, why in objections.items() if not why],
                "withheld": [why for why in objections.values() if why],
                "stays": operations.encode_stays([(ticket.pk, facts.ticket.stay)]),
                "operate_url": self._url("operate"),
                "inbox": inbox.listing(ticket),
                "set_aside_url": self._url("set_aside"),
                "memory": [(k, msgspec.json.encode(v).decode()) for k, v in memory.items()],
                "references": ticket.references.order_by("-pk")[:MAX_REFERENCES],
                "outcomes": sorted(ticket.child_counts["outcomes"].items()),
                "timeline": entries,
                "older": older and older.isoformat(),
            }
        return super().render_change_form(request, context, *args, **kwargs)

    def get_actions(self, request: HttpRequest, action_location: Any = None) -> dict[str, Any]:
        # Django 6.1 also asks for the actions of one row's page, which has buttons of its own.
        if action_location and action_location.name != "CHANGE_LIST":
            return {}
        found: dict[str, Any] = super().get_actions(request)
        for name, each in operations.operations_for(request.user, self.ticket_types()).items():
            # Only an incident's list offers to abandon, as any other would be crowded with it.
            if each.action and each.action.for_orphans and "trouble" not in request.GET:
                continue
            if each.action and each.action.form and own_forms.is_for_one_ticket(each.action.form):
                continue
            found[name] = (partial(Desk._ask_why, operation=each), name, each.label)
        return found

    def get_urls(self) -> list[URLPattern]:
        own = [
            path(
                f"{name}/",
                with_lock_timeouts(self.admin_site.admin_view(require_POST(partial(view, self)))),
                name=f"{self.opts.app_label}_{self.opts.model_name}_{name}",
            )
            for name, view in (("operate", Desk._operate), ("set_aside", Desk._set_aside))
        ]
        return [*own, *super().get_urls()]

    def _ask_why(
        self, request: HttpRequest, rows: QuerySet[Any], operation: Operation
    ) -> HttpResponse | None:
        rows = rows.filter(**{f"{self.ticket_path}stay__isnull": False})
        fields = (f"{self.ticket_path}pk", f"{self.ticket_path}stay")
        stays = list(rows.values_list(*fields)[: MAX_BULK + 1])
        if not 0 < len(stays) <= MAX_BULK:
            messages.error(request, f"Choose from 1 to {MAX_BULK} at a time. Nothing was changed.")
            return None
        links = partial(Leads(self.admin_site, request).pages, self.model)
        kept = operation.kept_from(request.user, dict(stays))
        left_out = {ticket.pk for ticket in kept}
        stays = [(pk, stay) for pk, stay in stays if pk not in left_out]
        counts = forecasts.kept_by_rule(operation, kept, request.user, links)
        if not stays:
            messages.warning(request, f"Nothing was changed. {counts[0].text}")
            return None
        counts += forecasts.counts(operation, dict(stays), request.user, links)
        nouns = (str(self.opts.verbose_name), str(self.opts.verbose_name_plural))
        title = f"{operation.label}: {words.count(len(stays), *nouns)}"
        if operation.has_form:
            back = request.get_full_path()
            try:
                return ActionPage(self, request, operation, dict(stays), title, back).ask(counts)
            except Unusable as error:
                if not operation.takes_reason_alone:  # Or it can do without its form.
                    messages.error(request, f"Nothing was changed. {error}")
                    return None
        return self.render(
            request,
            "ask_why.html",
            title=title,
            desk={
                "counts": counts,
                "operations": [operation],
                "stays": operations.encode_stays(stays),
                "operate_url": self._url("operate"),
            },
        )

    def _operate(self, request: HttpRequest) -> HttpResponse:
        allowed = operations.operations_for(request.user, self.ticket_types())
        operation = allowed.get(request.POST.get("operation", request.POST.get(OPENS, "")))
        if operation is None or not self.has_view_or_change_permission(request):
            raise PermissionDenied
        is_quick = operation.takes_reason_alone and {OPENS, FILLED}.isdisjoint(request.POST)
        form = (OperationForm if is_quick else TicketsForm)(request.POST)
        if form.is_valid():
            wanted = form.cleaned_data["tickets"]
            # Only what this admin shows this user.
            rows = self.get_queryset(request).filter(**{f"{self.ticket_path}pk__in": wanted})
            names = {row.tid: str(row) for row in rows.annotate(tid=F(f"{self.ticket_path}pk"))}
            stays = {pk: wanted[pk] for pk in sorted(names)}
            if not is_quick:
                return self._with_form(request, operation, stays, names)
            reason = form.cleaned_data["reason"]
            asks = forecasts.FIELD in request.POST
            if news := asks and forecasts.surprise(operation, stays, request.user, reason):
                desk = {
                    "forecast": news,
                    "operations": [operation],
                    "is_confirming": True,
                    "stays": operations.encode_stays(stays.items()),
                    "reason": reason,
                    "operate_url": request.path,
                    "back": self._back(request)["Location"],
                }
                title = f"{operation.label}: {', '.join(names.values())}"
                return self.render(request, "forecast.html", title=title, desk=desk)
            missed = missed_runs.foresee(operation, stays)
            outcomes = operation.run(stays, request.user, reason)
            operations.tell(request, operation, [names[pk] for pk in stays], outcomes)
            missed_runs.tell(request, missed, stays, outcomes)
        else:
            operations.tell_invalid(request, form)
        return self._back(request)

    def _with_form(
        self,
        request: HttpRequest,
        operation: Operation,
        stays: dict[int, int],
        names: dict[int, str],
    ) -> HttpResponse:
        if not stays:
            raise PermissionDenied
        nouns = (str(self.opts.verbose_name), str(self.opts.verbose_name_plural))
        about = names[min(stays)] if len(stays) == 1 else words.count(len(stays), *nouns)
        back = self._back(request)["Location"]
        try:
            page = ActionPage(self, request, operation, stays, f"{operation.label}: {about}", back)
        except Unusable as error:
            messages.error(request, f"Nothing was changed. {error}")
            return HttpResponseRedirect(back)
        return page.carry_out(names) if FILLED in request.POST else page.ask()

    def _set_aside(self, request: HttpRequest) -> HttpResponse:
        if not (
            request.user.has_perm(controls.MAY_SET_ASIDE)
            and self.has_view_or_change_permission(request)
        ):
            raise PermissionDenied
        form = inbox.SetAsideForm(request.POST)
        if form.is_valid():
            wanted = {f"{self.ticket_path}pk": form.cleaned_data["ticket"]}
            if not self.get_queryset(request).filter(**wanted).exists():
                raise PermissionDenied
            form.carry_out(request)
        else:
            operations.tell_invalid(request, form)
        return self._back(request)


class SubjectAdmin(Desk):
    """The diagnosis, the timeline, the filters and the operations, for a subject's model.

    `ticket_status`, `ticket_diagnosis` and `ticket_age` may be named in `list_display`.
    """

    ticket_path = "ticket__"
    has_project_views = True
    # Filters are on the ticket. In any other order, each row passed over would cost a join.
    ordering = ("-ticket_id",)
    list_display: Any = ("__str__", "ticket_status", "ticket_diagnosis", "ticket_age")
    search_name = ""
    """A row's name, such as "Order {pk}". It is searched when `search_fields` find nothing."""

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        found, repeats = super().get_search_results(request, queryset, search_term)
        if self.search_name and search_term.strip() and not found.exists():
            found, repeats = search_names(queryset, self.search_name, search_term), False
        # People quote a task by its ticket's number, since the inbox shows them no other.
        labels = [each.label for each in self.ticket_types() if each.tasks]
        if number := ticket_number(search_term, labels):
            found |= queryset.filter(ticket_id=number)
        return found, repeats

    def ticket_types(self) -> list[TicketType]:
        every = registry.types()
        return [t for t in every if t.subjects is not None and t.subjects.model is self.model]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).select_related("ticket")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        fields = list(super().get_readonly_fields(request, obj))
        ticket_type = obj and obj.ticket and registry.find(obj.ticket.type)
        column = ticket_type and ticket_type.status_field
        return [*fields, column] if column and column not in fields else fields

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        # A whole save would undo what an action has written since the form read the row.
        columns = {field.name for field in self.opts.concrete_fields}
        obj.save(update_fields=columns.intersection(form.changed_data) if change else None)
        if obj.ticket and (ticket_type := registry.find(obj.ticket.type)):
            wake(ticket_type, obj.ticket)


def _time(text: str | None) -> datetime | None:
    try:
        return forms.DateTimeField().clean(text).astimezone(UTC)
    except (ValidationError, OverflowError):
        return None
