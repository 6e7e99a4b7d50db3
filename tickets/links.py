"""Confirmation links: signed, expiring addresses with which a person sends one event, once."""

import os
import secrets
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core import signing
from django.core.exceptions import ImproperlyConfigured
from django.db import Error, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import get_script_prefix, reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from tickets.declaring import registry
from tickets.engine import events
from tickets.engine.transactions import lock_tickets, write
from tickets.errors import Refused
from tickets.http.errors import try_again_later
from tickets.models import Ticket

SALT = "usher.confirmation"
ACTOR = "link"

PAGES = {
    "ask": (200, "Please confirm", ""),
    "done": (200, "Confirmed", "Thank you. You can close this page."),
    "used": (410, "Already confirmed", "This link has been used, and works only once."),
    "expired": (410, "This link has expired", "Please start again, to get a new one."),
    "late": (410, "This link is no longer needed", "What it was for has ended since it was sent."),
    "invalid": (404, "This link is not valid", "Check that you copied all of it."),
    "busy": (503, "Please try again", "It could not be confirmed just now."),
}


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
    base = getattr(settings, "USHER_PUBLIC_URL", None) or os.environ.get("USHER_PUBLIC_URL")
    if not base:
        raise ImproperlyConfigured(
            "A confirmation link needs USHER_PUBLIC_URL, the site's address."
        )
    at = timezone.now() + expires if isinstance(expires, timedelta) else expires
    event_id = f"link:{secrets.token_urlsafe(9)}"
    incoming = events.check(registry.get(ticket.type), event, event_id, payload, ACTOR)
    signed = [ticket.pk, incoming.name, event_id, incoming.payload, question, at.timestamp(), then]
    token = signing.dumps(signed, salt=SALT, compress=True)
    # Under a SCRIPT_NAME, `reverse` gives a prefix with which the site's address may end too.
    site = base.rstrip("/").removesuffix(get_script_prefix().rstrip("/"))
    return site + reverse("tickets:confirm", args=[token])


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

    def objection(ticket: Ticket | None) -> str | None:
        if not ticket or not (ticket_type := registry.find(ticket.type)):
            return "invalid"
        if ticket.erased_at:
            return "late"
        if ticket.events.filter(sender_id=event_id).exists():
            return "used"
        if timezone.now().timestamp() > expires:
            return "expired"
        name = registry.names(ticket.type).of("event", event)
        return None if name in ticket_type.events_ahead(ticket.status) else "late"

    def send() -> str:
        if problem := objection(lock_tickets([pk]).get(pk)):
            return problem
        events.send_event(pk, event, id=event_id, payload=payload, by=ACTOR)
        return "done"

    if request.method != "POST":
        state = objection(Ticket.objects.filter(pk=pk).first()) or "ask"
    else:
        try:
            state = write(send)
        except (Refused, Error) as error:
            if not (isinstance(error, Refused) or try_again_later(error)):
                raise
            state = "busy"
    return _page(request, state, question, then)


def _page(request: HttpRequest, state: str, question: str = "", then: str = "") -> HttpResponse:
    status, title, text = PAGES[state]
    context = {"state": state, "title": title, "text": text or question, "then": then}
    response = render(request, "usher/confirm.html", context, status=status)
    response["Referrer-Policy"] = "no-referrer"
    return response
