"""What the inbox's pages share: the reader's time zone, and a notice that outlives a redirect."""

from contextlib import suppress
from typing import Any, Literal
from zoneinfo import ZoneInfo

from django import shortcuts
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils import timezone

from tickets import worklist
from tickets.errors import TicketError

ZONE_COOKIE = "usher_zone"

Tone = Literal["good", "warning", "error"]

_NOTICE = "usher_inbox_notice"


def render(
    request: HttpRequest, name: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    shared = {
        "viewer": request.user if request.user.is_authenticated else None,
        "notice": _take_notice(request),
        "form_zone": timezone.get_current_timezone(),
    }
    with _in_readers_zone(request):
        return shortcuts.render(
            request, f"usher/inbox/{name}.html", shared | context, status=status
        )


def find(request: HttpRequest, pk: int) -> worklist.Detail | None:
    """The task as the user sees it, if they do."""
    try:
        with _in_readers_zone(request):
            return worklist.detail(request.user, pk)
    except TicketError as error:
        if error.code != "not_found":
            raise
        return None


def missing(request: HttpRequest) -> HttpResponse:
    """One answer, whether there is no such task or the user may not see it."""
    return render(request, "missing", {}, status=404)


def url(name: str, *args: Any) -> str:
    return reverse(f"tickets:inbox:{name}", args=args)


def tell(request: HttpRequest, address: str, tone: Tone, text: str, **more: Any) -> HttpResponse:
    """Redirect to a page, which shows this once. A project need not have Django's messages."""
    request.session[_NOTICE] = {"address": address, "tone": tone, "text": text, **more}
    return HttpResponseRedirect(address)


def _take_notice(request: HttpRequest) -> dict[str, Any] | None:
    notice: dict[str, Any] = request.session.get(_NOTICE, {})
    # Another tab may load a page between a redirect and its target.
    if request.method != "GET" or notice.get("address") != request.get_full_path():
        return None
    del request.session[_NOTICE]
    return notice


def _in_readers_zone(request: HttpRequest) -> timezone.override:
    """The zone that the project has activated for the user, or else their browser's.

    The browser's is only for showing times. Forms and actions keep the project's zone, or a user
    could choose which day an action takes for today.
    """
    zone = timezone.get_current_timezone()
    if zone == timezone.get_default_timezone() and (name := request.COOKIES.get(ZONE_COOKIE)):
        with suppress(LookupError, ValueError, OSError):
            zone = ZoneInfo(name)
    return timezone.override(zone)
