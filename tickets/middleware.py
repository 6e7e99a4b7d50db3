"""Optional middleware for a project: traces, a shorter way in for workers, and 503s for pages."""

import re
from collections.abc import Callable

from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse
from django.urls import NoReverseMatch, get_script_prefix, reverse
from django.utils.deprecation import MiddlewareMixin

from handlers import tracing
from tickets.http import handler
from tickets.http.errors import try_again_page

View = Callable[[HttpRequest], HttpResponse]

# Traces of probes would be noise. A worker's request serves many tickets, each in its own trace.
_BATCHED = (*handler.BATCH_VIEWS, "versions")
_UNTRACED = ("healthz", "metrics", *(f"api/v1/handler/{route}/" for route in _BATCHED))
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def trace_requests(get_response: View) -> View:
    """Make a span for each request, named by its route, since the path may hold a token."""
    if not tracing.ON:
        raise MiddlewareNotUsed
    untraced = tuple(_prefix() + path for path in _UNTRACED)

    def traced(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith(untraced):
            return get_response(request)
        method = request.method if request.method in _METHODS else "_OTHER"
        parent = request.headers.get("traceparent", "")
        with tracing.within(parent), tracing.span(method, "SERVER") as span:
            response = get_response(request)
            span.set({"http.request.method": method})
            span.set({"http.response.status_code": response.status_code})
            if match := request.resolver_match:
                route = "/" + re.sub(r"\(\?P(<\w+>)[^)]*\)|[$^]", r"\1", match.route)
                span.rename(f"{method} {route}")
                span.set({"http.route": route})
            if response.status_code >= 500:
                span.fail()
            return response

    return traced


def serve_batches(get_response: View) -> View:
    """Answer workers' batch requests at once, and pass every other request on.

    Those requests have a key and no cookie, so they need none of the middleware that follows this
    one, which would add a tenth to the time that a wake takes.
    """
    root = f"{_prefix()}api/v1/handler"
    views = {f"{root}/{route}/": view for route, view in handler.BATCH_VIEWS.items()}

    def serve(request: HttpRequest) -> HttpResponse:
        response = views.get(request.path_info, get_response)(request)
        return response.render() if hasattr(response, "render") else response

    return serve


def _prefix() -> str:
    """Where the project includes `tickets.urls`, as the start of a request's `path_info`."""
    try:
        claims = reverse("tickets:claims").removeprefix(get_script_prefix())
    except NoReverseMatch:
        return "/"  # The project chooses its routes by the request, as by the host's name.
    return "/" + claims.removesuffix("api/v1/handler/claims/")


class DatabaseUnavailable(MiddlewareMixin):
    """Answer 503 when the database tells a page to try again, as the API does by itself."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return try_again_page(request, error)
