"""What stands before every view: HTTPS, a limit on size, and the throttle on logins."""

import logging
import re
from collections.abc import Callable
from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.request import split_domain_port

from backend.environment import LOOPBACK

View = Callable[[HttpRequest], HttpResponse]

MAX_BODY_BYTES = 32 * 2**20
"""Above each route's own limit, whose message says more."""

# Django allows its test client's name only while tests run.
_OWN_MACHINE = {*LOOPBACK, "testserver", ""}
_LINK_TOKEN = re.compile(r"(?<=/confirm/)\S+")


def limit_size(view: View) -> View:
    """Django alone takes a file of any size, in any form, and a chunked body for an empty one."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH") or ""
        if length.isdecimal() and int(length) > MAX_BODY_BYTES:
            return _problem(413, "too_large", f"No body may take over {MAX_BODY_BYTES} bytes.")
        if not length and "HTTP_TRANSFER_ENCODING" in request.META:
            return _problem(411, "length_required", "Send the body with a Content-Length.")
        return view(request)

    return middleware


def excuse_loopback(view: View) -> View:
    """Let a request that is addressed to loopback do without HTTPS, as it crosses no network.

    SecurityMiddleware can exempt a path but not a host. So the request passes it as secure, and
    `end_excuse`, which must come next after it, takes that back.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.is_secure():
            return view(request)
        if split_domain_port(request.META.get("HTTP_HOST", ""))[0] not in _OWN_MACHINE:
            response = view(request)
            redirected = response.status_code == 301
            if redirected and request.META.get("HTTP_X_FORWARDED_PROTO") == "https":
                detail = "X-Forwarded-Proto is not trusted. Behind a proxy, set USHER_PROXY_COUNT."
                return _problem(400, "untrusted_proxy", detail)  # The redirect would never end.
            return response
        vars(request)["is_secure"] = lambda: True
        response = view(request)
        for cookie in response.cookies.values():
            cookie["secure"] = False
        return response

    return middleware


def end_excuse(view: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        vars(request).pop("is_secure", None)
        return view(request)

    return middleware


def client_address(request: HttpRequest) -> str | None:
    """Each trusted proxy appends the address that it saw. Anything before those is hearsay."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "")
    hops = [*filter(None, forwarded.split(",")), request.META.get("REMOTE_ADDR", "")]
    try:
        return str(ip_address(hops[-1 - settings.USHER_PROXY_COUNT :][0].strip()))
    except ValueError:
        return None


def hide_link_tokens(record: logging.LogRecord) -> bool:
    """Django logs the path of a failed request, and a confirmation link's path is its secret."""
    record.msg, record.args = _LINK_TOKEN.sub("(secret)", record.getMessage()), ()
    return True


def _problem(status: int, code: str, detail: str) -> HttpResponse:
    return JsonResponse({"code": code, "detail": detail}, status=status)
