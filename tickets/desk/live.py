"""Open pages keep themselves up to date. `static/usher/desk/live.js` is the browser's half.

A page is served with a pulse: a digest of a few cheap facts. The browser asks for the same address
again with that pulse in a header, and gets 204 while it holds, or else the whole page.

For a page to be live, its admin sets `_has_live_pages`, and its template puts what may change
inside one element with `data-usher-live`. Rows that come and go need a `data-usher-key`. A costly
part is left out unless `is_asked_for`: its stand-in has `data-usher-stand-in`, and a key that
changes when the part is out of date. A `data-usher-ask` button in the stand-in fetches the part.
"""

import copy
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Model, Sum
from django.http import HttpRequest, HttpResponse
from django.template.response import SimpleTemplateResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from tickets.diagnosis import dashboard
from tickets.diagnosis.queues import queue_states
from tickets.models import Delivery, Incident, Move, Note, ReviewRequest, Tally, Ticket

HEADER = "Usher-Pulse"
ASKED = "asked"
AT_LEAST_EVERY_SECONDS = 30
"""A pulse changes this often by itself, for what only time changes, and for what it leaves out."""
FIGURES_KEPT_SECONDS = 2
FIGURES_KEPT_TIMES_COST = 10
RECENT_DELIVERIES = 100


def is_refresh(request: HttpRequest) -> bool:
    """Whether the request is from a page that is open already."""
    return HEADER in request.headers


def is_asked_for(request: HttpRequest) -> bool:
    """Whether a person has asked for the page, and not a timer."""
    return request.headers.get(HEADER, ASKED) == ASKED


def for_pulse(request: HttpRequest) -> HttpRequest:
    """A copy of the request with which a row is read only for its pulse."""
    marked: Any = copy.copy(request)
    marked.usher_for_pulse = True
    return marked


def is_for_pulse(request: HttpRequest) -> bool:
    return hasattr(request, "usher_for_pulse")


def digest(*facts: object) -> str:
    # Keyed, since the facts may hold secrets.
    return salted_hmac(__name__, repr(facts), algorithm="sha256").hexdigest()[:32]


def pulse_of(facts: object) -> str:
    return digest(facts, timezone.now().timestamp() // AT_LEAST_EVERY_SECONDS)


def answer(request: HttpRequest, pulse: str, view: Callable[[], Any]) -> Any:
    """The view's page, with its pulse. Take the pulse first, so that no change falls between."""
    if request.headers.get(HEADER) == pulse:
        return HttpResponse(status=204)
    response = view()
    if not isinstance(response, SimpleTemplateResponse):
        # To the script, a redirect means that the login has ended.
        is_astray = is_refresh(request) and response.status_code in (301, 302)
        return HttpResponse(status=404) if is_astray else response
    if is_refresh(request):
        # They are for a page that someone is about to see, perhaps in another tab.
        response.context_data = {**(response.context_data or {}), "messages": ()}

    def add_pulse(page: HttpResponse) -> None:
        meta = f'<meta name="usher-pulse" content="{pulse}"></head>'
        page.content = page.content.replace(b"</head>", meta.encode(), 1)

    response.add_post_render_callback(add_pulse)
    return response


def activity() -> object:
    """Facts that change when any ticket or queue does. No query grows with the tickets."""
    now = timezone.now()
    newest = [_newest(model.objects.all()) for model in (Ticket, Move, Note, Incident)]
    # A pass that repeats the one before adds no row, but it is counted.
    passes = Tally.objects.filter(minute__gte=now.replace(second=0, microsecond=0))
    waiting = list(ReviewRequest.objects.waiting().values_list("pk", flat=True))
    return newest, passes.aggregate(Sum("count")), _queues(now), waiting


def of_ticket(ticket: Ticket, row: Model) -> object:
    """The facts of a ticket's page. `row` is the ticket or its subject, as the desk reads it."""
    deliveries = Delivery.objects.filter(sender=ticket).order_by("-pk")
    now, counts = timezone.now(), ticket.child_counts
    # The page tells of descendants at any depth, or of the delivery ahead. They leave no mark here.
    waits_for_others = counts["spawned"] != counts["ended"] or ticket.type == "delivery"
    return (
        _columns(ticket),
        _columns(row),
        ticket.due_at and ticket.due_at <= now,
        _queues(now).get(ticket.queue),
        [_newest(rows.all()) for rows in (ticket.notes, ticket.events, ticket.passes)],
        list(deliveries.values_list("ticket__stay", "ticket__due_at")[:RECENT_DELIVERIES]),
        waits_for_others and activity(),
    )


def state_of(ticket: Ticket, row: Model) -> str:
    """It changes with what a handler reads, and not with a pass that only waits again."""
    subject = None if row is ticket else _columns(row)
    return digest(ticket.stay, ticket.wake_count, ticket.paused, subject)


def _queues(now: datetime) -> dict[str, object]:
    return {
        name: (each.paused, each.version and each.version.pk, len(each.workers), each.missing)
        for name, each in queue_states(now).items()
    }


def _columns(row: Model) -> list[object]:
    return [row.__dict__.get(field.attname) for field in row._meta.fields]


def _newest(rows: Any) -> int | None:
    return rows.order_by("-pk").values_list("pk", flat=True).first()


@dataclass(frozen=True)
class Figures:
    """The dashboard's figures, which all the open dashboards of a process share."""

    values: dict[str, Any]
    at: datetime
    pulse: str
    kept_until: float
    """On the monotonic clock. The longer they took to count, the longer they are kept."""


_figures: dict[str, Figures] = {}
"""By time zone, since they hold times in words."""
_counting = threading.Lock()


def figures(request: HttpRequest) -> Figures:
    """A person who opens the dashboard gets new figures, and an open page may get recent ones."""
    kept = _figures.get(timezone.get_current_timezone_name())
    if kept is None or is_asked_for(request):
        return _count()
    if time.monotonic() < kept.kept_until or not _counting.acquire(blocking=False):
        return kept
    try:
        return kept if kept.pulse == pulse_of(activity()) else _count()
    finally:
        _counting.release()


def _count() -> Figures:
    pulse, began, at = pulse_of(activity()), time.monotonic(), timezone.now()
    values = dashboard.figures()
    ended = time.monotonic()
    keep = max(FIGURES_KEPT_SECONDS, FIGURES_KEPT_TIMES_COST * (ended - began))
    counted = Figures(values, at, pulse, ended + keep)
    _figures[timezone.get_current_timezone_name()] = counted
    return counted
