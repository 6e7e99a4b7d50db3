"""The pages of incidents: the cause, the tickets that have it, and a retry of them all."""

import time
from collections import Counter
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import F, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from tickets.declaring.arguments import MAX_TEXT
from tickets.desk import forecasts, operations
from tickets.desk.base import ReadOnlyPage
from tickets.desk.leads import Leads
from tickets.diagnosis import diagnose, words
from tickets.diagnosis.dashboard import shown_count
from tickets.engine import controls
from tickets.engine.actors import Actor
from tickets.engine.transactions import batch_limit
from tickets.errors import TicketError
from tickets.models import Incident, Ticket

PAGE = 50
CHUNK = 200
BUDGET_SECONDS = 20
"""How long one request goes on retrying. Web servers commonly cut a request off at 30 s."""
MAX_ID = 2**63 - 1


class RetryForm(forms.Form):
    reason = forms.CharField(max_length=MAX_TEXT)
    # Where the last press ran out of time. Without it, tickets that fail again would come first
    # each time, and the last would never be reached.
    done_to = forms.IntegerField(min_value=0, max_value=MAX_ID, required=False)


@admin.register(Incident)
class IncidentAdmin(ReadOnlyPage):
    _has_live_pages = True
    change_form_template = "usher/desk/incident.html"
    list_display = ("__str__", "state", "opened_at", "closed_at", "first_message")
    list_filter = (("closed_at", admin.EmptyFieldListFilter),)
    fields = ("cause", "opened_at", "closed_at")
    ordering = (F("closed_at").desc(nulls_first=True), "-pk")  # type: ignore[assignment]

    def state(self, incident: Incident) -> str:
        style, label = ("finished", "Closed") if incident.closed_at else ("no_worker", "Open")
        return format_html('<span class="usher-badge {}">{}</span>', style, label)

    @admin.display(ordering="example")
    def first_message(self, incident: Incident) -> str:
        return words.without_block(incident.example)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(
            require_POST(lambda request, pk: self._retry(request, pk))
        )
        return [path("<int:pk>/retry/", view, name="tickets_incident_retry"), *super().get_urls()]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        incident = context["original"]
        tickets = _tickets_of(incident)
        context["incident"] = {
            "state": self.state(incident),
            "first_message": self.first_message(incident),
            "count": shown_count(tickets),
            "may_retry": _may_retry(request) and tickets.exists(),
            "retry_url": self._page_url("retry", incident),
            "done_to": _id(request.GET.get("done_to")),
        }
        if request.user.has_perm("tickets.view_ticket"):
            context["incident"] |= _listing(request, incident, Leads(self.admin_site, request))
        return super().render_change_form(request, context, *args, **kwargs)

    def _retry(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not (self.has_view_permission(request) and _may_retry(request)):
            raise PermissionDenied
        if not (incident := Incident.objects.filter(pk=pk).first()):
            raise Http404
        form, back = RetryForm(request.POST), self._page_url("change", incident)
        if not form.is_valid():
            operations.tell_invalid(request, form)
        elif done_to := _retry_all(request, incident, **form.cleaned_data):
            back += f"?done_to={done_to}"
        return HttpResponseRedirect(back)

    def _page_url(self, view: str, incident: Incident) -> str:
        name = f"admin:tickets_incident_{view}"
        return reverse(name, args=[incident.pk], current_app=self.admin_site.name)


def _may_retry(request: HttpRequest) -> bool:
    return request.user.has_perms(["tickets.view_ticket", controls.PERMISSIONS["recheck"]])


def _tickets_of(incident: Incident) -> QuerySet[Ticket]:
    """A closed incident has none, though a later one may have its cause."""
    tickets = Ticket.objects.filter(trouble__gt="", trouble=incident.cause).order_by("pk")
    return tickets.none() if incident.closed_at else tickets


def _listing(request: HttpRequest, incident: Incident, leads: Leads) -> dict[str, Any]:
    after = _id(request.GET.get("after"))
    tickets = _tickets_of(incident).filter(pk__gt=after)
    page = list(tickets.defer("inputs", "memory", "stay_memory")[: PAGE + 1])
    now, subjects, sample = timezone.now(), leads.subjects(page[:PAGE]), None
    if page:
        first, diagnosis = page[0], diagnose(page[0].pk, leads.may_see)
        sample = {
            "ticket": first,
            "subject": subjects.get(first.pk),
            "diagnosis": diagnosis,
            "forecast": forecasts.of_advice(request, diagnosis, first),
        }
    return {
        "rows": [
            (each, subjects.get(each.pk), words.span(each.status_entered_at, now))
            for each in page[:PAGE]
        ],
        "has_subjects": bool(subjects),
        "sample": sample,
        "after": after,
        "next": page[PAGE - 1].pk if len(page) > PAGE else None,
        "list_query": urlencode({"trouble__gt": "", "trouble": incident.cause}),
    }


def _retry_all(request: HttpRequest, incident: Incident, reason: str, done_to: int | None) -> int:
    """Retry the incident's tickets, and tell how it went. Returns the id of the last one that was
    reached if time ran out, and otherwise 0."""
    ids = list(_tickets_of(incident).filter(pk__gt=done_to or 0).values_list("pk", flat=True))
    actor, size = Actor.of(request.user), batch_limit(CHUNK)
    stop_at, reached = time.monotonic() + BUDGET_SECONDS, 0
    counts: Counter[tuple[int, str]] = Counter()
    while reached < len(ids) and (not reached or time.monotonic() < stop_at):
        chunk = ids[reached : reached + size]
        counts.update(map(_told_as, controls.retry_troubled(incident.cause, chunk, actor, reason)))
        reached += len(chunk)
    for (level, text), count in sorted(counts.items()):
        messages.add_message(request, level, text.replace("{}", words.count(count, "ticket"), 1))
    if not ids:
        messages.warning(request, "Nothing was changed. No ticket is left to retry.")
    if reached == len(ids):
        return 0
    left = words.count(len(ids) - reached, "ticket")
    messages.warning(request, f"Time ran out before the last {left}. Press “Retry the rest”.")
    return ids[reached - 1]


def _told_as(outcome: controls.Outcome) -> tuple[int, str]:
    if outcome is None:
        return messages.SUCCESS, "Made due for another try: {}."
    if isinstance(outcome, TicketError):
        return messages.WARNING, f"Left alone: {{}}. {outcome.detail}"
    return messages.INFO, f"To be tried later: {{}}. {outcome.detail}"


def _id(text: str | None) -> int:
    try:
        return forms.IntegerField(min_value=0, max_value=MAX_ID).clean(text)
    except forms.ValidationError:
        return 0
