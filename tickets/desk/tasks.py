"""Tasks on the desk: a filter by whom they wait for, a mark in lists, and a card on the page."""

from contextlib import nullcontext
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import Q
from django.http import HttpRequest
from django.urls import NoReverseMatch, reverse
from django.utils import timezone

from tickets.declaring import registry
from tickets.desk.filters import TicketFilter
from tickets.diagnosis import words
from tickets.diagnosis.facts import Facts
from tickets.engine.tasks.planning import many_tasks
from tickets.engine.tasks.rights import Rights, is_held
from tickets.engine.tasks.stranded import stranded
from tickets.models import Offer, Task

MOST_OFFERED = 20


class WaitsForFilter(TicketFilter):
    """It offers some of the groups and people that have tasks, and takes the name of any."""

    title, parameter_name = "whom it waits for", "waits_for"
    STATES = {"nobody": "Nobody can act", "overdue": "Anyone, and is overdue"}

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        if not any(each.tasks for each in self.types):
            return []
        chosen = registry.find(request.GET.get("type", ""))
        tasks = Task.objects.none() if chosen and not chosen.tasks else self._tasks()
        groups = Offer.objects.filter(task__in=tasks.values("pk")).values_list("group", flat=True)
        users = tasks.exclude(assignee=None).values_list(_assignees_name(), flat=True)
        with nullcontext() if tasks.query.is_empty() else many_tasks():
            named = [
                *(f"group:{name}" for name in groups.order_by("group").distinct()[:MOST_OFFERED]),
                *(f"user:{n}" for n in users.order_by(_assignees_name()).distinct()[:MOST_OFFERED]),
            ]
        if (given := self.value() or "").startswith(("group:", "user:")) and given.isprintable():
            named.append(given)
        parts = {each: each.partition(":") for each in named}
        labels = {
            k: f"The group {n}" if kind == "group" else n for k, (kind, _, n) in parts.items()
        }
        return [*self.STATES.items(), *labels.items()]

    def condition(self, value: str) -> Q:
        kind, _, name = value.partition(":")
        if kind == "nobody":
            ids = [pk for of in self.types for status in of.tasks for pk in stranded(of, status)]
            return self.field(pk__in=ids)
        if kind == "user":
            fits = Q(**{_assignees_name(): name})  # Also if it has lapsed, as for a hand-over.
        elif kind == "group":
            fits = Q(offers__group=name) & ~is_held()
        else:
            fits = Q(due_at__lte=timezone.now())
        # As a subquery, the database might look for them among all tickets, newest first.
        with many_tasks():
            return self.field(pk__in=list(self._tasks().filter(fits).values_list("pk", flat=True)))

    def _tasks(self) -> Any:
        return Task.objects.open().filter(ticket__type__in=[each.name for each in self.types])


def _assignees_name() -> str:
    model: Any = get_user_model()
    return f"assignee__{model.USERNAME_FIELD}"


def card(facts: Facts, user: Any) -> dict[str, Any] | None:
    """The task as it is stored. Its links lead to `/inbox/`, which makes every change."""
    task = facts.task
    if not task or not (row := task.row):
        return None
    lapsed = "" if task.holder else " (lapsed)"
    times = {"Due": row.due_at, "Escalated": row.escalated_at}
    rows = {
        "Assigned to": f"{row.assignee.get_username()}{lapsed}" if row.assignee else "Nobody",
        "Offered to": words.listed(task.groups) or "No group",
        **{name: words.when(at, facts.now) for name, at in times.items() if at},
    }
    rights, this = Rights(user, about=facts.ticket), Task.objects.filter(pk=row.pk)
    leads = this.filter(rights.leads()).exists()
    sees = leads or this.filter(rights.may_see()).exists()
    return {
        "rows": rows.items(),
        "url": sees and _inbox("task", row.pk),
        "reassign_url": leads and _inbox("reassign", row.pk),
    }


def _inbox(page: str, pk: int) -> str:
    try:
        return reverse(f"tickets:inbox:{page}", args=[pk])
    except NoReverseMatch:  # A project need not have these routes.
        return ""
