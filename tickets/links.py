"""Confirmation links: signed, expiring addresses with which a person sends one event, once."""

import secrets
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core import signing
from django.core.exceptions import ImproperlyConfigured
from django.db import Error, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from handlers.record import Acted, Looked
from tickets.declaring import registry
from tickets.declaring.types import TicketType
from tickets.engine import addresses, events
from tickets.engine.transactions import lock_tickets, write
from tickets.errors import Refused
from tickets.http.errors import try_again_later
from tickets.models import Event, Ticket

SALT = "usher.confirmation"
ACTOR = "link"

PASSES_SEARCHED = 20

_ONCE = "This link works only once."
PAGES = {
    "ask": (200, "Please confirm", ""),
    "done": (200, "Confirmed", "Thank you. Open this link again to see what has come of it."),
    "waiting": (410, "Already confirmed", "Your confirmation is waiting to be dealt with."),
    "taken": (410, "Already confirmed", f"Your confirmation has been dealt with. {_ONCE}"),
    "used": (410, "This link has been used", f"Its button has been pressed. {_ONCE}"),
    "unused": (410, "This link had no effect", "Your confirmation came, but was not acted on."),
    "expired": (410, "This link has expired", "If you still need what it was for, start again."),
    "late": (410, "This link is no longer needed", "What it was for has ended since it was sent."),
    "invalid": (404, "This link is not valid", "Check that you copied all of it."),
    "busy": (503, "Please try again", "It could not be confirmed just now."),
}

Words = tuple[str, str]
Wording = Callable[[Any, str], Words | None]
_wordings: dict[str, Wording] = {}


def link_page(ticket_type: TicketType) -> Callable[[Wording], Wording]:
    """Declare `function(subject, state)` as giving the title and text of the page of this type's
    links, or None for the usual ones. A page with words of its own has no button."""

    def declare(function: Wording) -> Wording:
        _wordings[ticket_type.name] = function
        return function

    return declare


def confirmation_link(
    ticket: Ticket,
    event: str,
    *,
    expires: datetime | timedelta,
    question: str,
    payload: Mapping[str, Any] | None = None,
    then: str = "",
) -> str:
    """An address whose page shows `question`, and whose button sends the event to the ticket.

    `then` is an address that the page offers as the way on, once there is nothing to confirm.
    Whoever holds the link can read the question and the payload: it is signed, not encrypted.
    """
    at = timezone.now() + expires if isinstance(expires, timedelta) else expires
    event_id = f"link:{secrets.token_urlsafe(9)}"
    incoming = events.check(registry.get(ticket.type), event, event_id, payload, ACTOR)
    signed = [ticket.pk, incoming.name, event_id, incoming.payload, question, at.timestamp(), then]
    token = signing.dumps(signed, salt=SALT, compress=True)
    if not (link := addresses.public("tickets:confirm", token)):
        raise ImproperlyConfigured(
            "A confirmation link needs USHER_PUBLIC_URL, the site's address."
        )
    return link


# The signed token is the only credential. No cookie is read, so CSRF does not apply.
@csrf_exempt
@login_not_required
@never_cache
@transaction.non_atomic_requests
@require_http_methods(["GET", "HEAD", "POST"])
def confirm(request: HttpRequest, token: str) -> HttpResponse:
    """The page of a confirmation link. Only a POST acts, since mail scanners open every link."""
    try:
        pk, event, event_id, payload, question, expires, then = signing.loads(token, salt=SALT)
    except signing.BadSignature:
        return _page(request, "invalid")

    def look(ticket: Ticket | None) -> tuple[str, Words | None]:
        if not ticket or not registry.find(ticket.type):
            return "invalid", None
        if ticket.erased_at:
            return "late", None
        state = _state(ticket, event, event_id, expires)
        words = _own_words(ticket, state)
        return "late" if words and state == "ask" else state, words

    def send() -> tuple[str, Words | None]:
        tickets = lock_tickets([pk])
        if (found := look(tickets.get(pk)))[0] != "ask":
            return found
        events.send_event(pk, event, id=event_id, payload=payload, by=ACTOR)
        return "done", _own_words(tickets[pk], "done")

    if request.method != "POST":
        state, words = look(Ticket.objects.filter(pk=pk).first())
    else:
        try:
            state, words = write(send)
        except (Refused, Error) as error:
            if not (isinstance(error, Refused) or try_again_later(error)):
                raise
            state, words = "busy", None
    return _page(request, state, words, question, then)


def _state(ticket: Ticket, event: str, event_id: str, expires: float) -> str:
    now = timezone.now()
    if sent := ticket.events.filter(sender_id=event_id, duplicate=False).first():
        fate = events.state_of(sent, ticket, now)
        if fate == "used":
            return "taken" if _went_through(ticket, sent) else "used"
        return "waiting" if fate == "waiting" else "unused"
    name = registry.names(ticket.type).of("event", event)
    is_wanted = name in registry.get(ticket.type).events_ahead(ticket.status)
    if now.timestamp() <= expires:
        return "ask" if is_wanted else "late"
    # Its expiry is beside the point if the matter ended first, or was confirmed in another way.
    others = ticket.events.filter(name__in=events.stored_names(ticket.type, [name]))
    ended_first = ticket.status_entered_at.timestamp() < expires
    is_settled = ended_first or others.filter(used_at__isnull=False, set_aside=False).exists()
    return "late" if is_settled and not is_wanted else "expired"


def _went_through(ticket: Ticket, sent: Event) -> bool:
    """Whether the pass that took the event is on record, and none of its actions then failed."""
    for row in ticket.passes.order_by("-pk").only("ticket", "record_json")[:PASSES_SEARCHED]:
        steps = row.record.steps
        for place, step in enumerate(steps):
            if isinstance(step, Looked) and step.found == sent.pk:
                return all(s.answer.result == "ok" for s in steps[place:] if isinstance(s, Acted))
    return False


def _own_words(ticket: Ticket, state: str) -> Words | None:
    if not (wording := _wordings.get(ticket.type)):
        return None
    subjects = registry.get(ticket.type).subjects
    subject = ticket if subjects is None else subjects.filter(ticket=ticket).first()
    return None if subject is None else wording(subject, state)


def _page(
    request: HttpRequest, state: str, words: Words | None = None, question: str = "", then: str = ""
) -> HttpResponse:
    status, *usual = PAGES[state]
    title, text = words or usual
    # Projects' own templates know one state for every link whose button has been pressed.
    known = "used" if state in ("waiting", "taken", "unused") else state
    context = {"state": known, "title": title, "text": text or question, "then": then}
    response = render(request, "usher/confirm.html", context, status=status)
    response["Referrer-Policy"] = "no-referrer"
    return response
