"""The reason that was typed into a form which did nothing is there again on the next page."""

from urllib.parse import unquote, urlsplit

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from tickets.declaring.arguments import MAX_TEXT
from tickets.desk import live

KEPT_SECONDS = 600
"""A list has no field for it, so there it waits for the next bulk action."""

_KEY = "usher_unsent"


def keep(request: HttpRequest, response: HttpResponse) -> None:
    if response.has_header("Location") and (reason := request.POST.get("reason")):
        request.session[_KEY] = {
            "place": [unquote(urlsplit(response["Location"]).path), request.path],
            "until": timezone.now().timestamp() + KEPT_SECONDS,
            "reason": reason[:MAX_TEXT],
        }


def take(request: HttpRequest, action: str) -> str:
    """The reason for this page's form that posts to `action`. It is given once."""
    kept = request.session.get(_KEY)
    if not kept or kept["place"] != [request.path, unquote(action)] or live.is_refresh(request):
        return ""
    del request.session[_KEY]
    return kept["reason"] if timezone.now().timestamp() < kept["until"] else ""
