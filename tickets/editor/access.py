"""Who may use the editor, and how its routes read and answer."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import msgspec
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods, require_safe

from codegen import CompileError
from codegen.limits import MAX_BYTES
from tickets.declaring import registry
from tickets.editor.checking import in_words
from tickets.engine.actors import Actor
from tickets.errors import Forbidden, Stale, TicketError
from tickets.http.errors import with_lock_timeouts
from tickets.simulation import SimulationError

DRAFT = "tickets.draft_handler"
PUBLISH = "tickets.publish_handler"
VIEW = "tickets.view_version"

# A workspace travels as a JSON string, whose escapes can double it.
MAX_BODY = 2 * MAX_BYTES + 2**20

T = TypeVar("T")
View = Callable[..., Any]


def page(*any_of: str) -> Callable[[View], View]:
    """Guard a page's view, for staff who have one of these permissions."""

    def decorate(view: View) -> View:
        @login_not_required  # It checks the login itself.
        @with_lock_timeouts
        @never_cache
        @require_safe
        @csrf_protect
        @wraps(view)
        def guarded(request: HttpRequest, **route: Any) -> HttpResponse:
            if not _is_staff(request):
                return redirect_to_login(request.get_full_path(), reverse("admin:login"))
            if not any(map(request.user.has_perm, any_of)):
                raise PermissionDenied
            _resolve_queue(route)
            return view(request, **route)

        return guarded

    return decorate


def route(method: str, *any_of: str) -> Callable[[View], View]:
    """Like `page`, for a view that returns a JSON value. Its errors are JSON too."""

    def decorate(view: View) -> View:
        @login_not_required  # It checks the login itself.
        @with_lock_timeouts
        @never_cache
        @require_http_methods([method])
        @csrf_protect
        @wraps(view)
        def guarded(request: HttpRequest, **route: Any) -> HttpResponse:
            if not _is_staff(request):
                return _error(401, "logged_out", "Your login has expired.")
            try:
                require(request, *any_of)
                _resolve_queue(route)
                return _json(200, view(request, **route))
            except Http404 as error:
                return _error(404, "not_found", str(error))
            except CompileError as error:
                return _error(400, "has_errors", "\n".join(map(in_words, error.diagnostics[:5])))
            except SimulationError as error:
                return _error(409, "not_run", str(error))
            except TicketError as error:
                status = {Forbidden: 403, Stale: 409}.get(type(error), 400)
                return _error(status, error.code, error.detail)

        return guarded

    return decorate


def require(request: HttpRequest, *any_of: str) -> None:
    if not any(map(request.user.has_perm, any_of)):
        raise Forbidden("forbidden", f"This needs the permission {any_of[0]}.")


def author(request: HttpRequest) -> str:
    """The user's name, as history shows it."""
    return Actor.of(request.user).name


def body(request: HttpRequest, shape: type[T]) -> T:
    # `request.body` would stop at the project's limit for forms.
    data = request.read(MAX_BODY + 1)
    if len(data) > MAX_BODY:
        limit = MAX_BYTES // 2**20
        raise TicketError("too_large", f"A workspace may take {limit} MiB at most.")
    try:
        return msgspec.json.decode(data.decode(json.detect_encoding(data)), type=shape)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise TicketError("bad_request", f"The request cannot be read: {error}.") from None


def _is_staff(request: HttpRequest) -> bool:
    return request.user.is_active and getattr(request.user, "is_staff", False)


def _resolve_queue(route: dict[str, Any]) -> None:
    """Give the route its queue's present name, or raise `Http404`."""
    if "queue" not in route:
        return
    route["queue"] = registry.present_queue(route["queue"])
    if route["queue"] not in registry.queues():
        raise Http404("No status that can have a handler has this name.")


def _error(status: int, code: str, detail: str) -> HttpResponse:
    return _json(status, {"code": code, "detail": detail})


def _json(status: int, value: Any) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(value), "application/json", status)
