"""Every failure as an HTTP status, a `code` and a `detail`."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied, SuspiciousOperation
from django.db import DatabaseError, transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.settings import api_settings

from tickets.engine import references
from tickets.engine.transactions import drop_if_read_only, is_busy, is_cancelled, is_outage
from tickets.errors import Forbidden, Refused, Stale, TicketError
from tickets.http.formats import DRF_DEFAULTS, untranslated

logger = logging.getLogger(__name__)

REFERENCE_RETRY_SECONDS = 5

STATUSES = {
    "not_found": 404,
    "unknown_action": 404,
    "unknown_reference": 404,
    "duplicate_key": 409,
    "reference_taken": 409,
    "too_large": 413,
    "action_failed": 500,
    "bad_edit": 500,
    "action_timeout": 500,
    "context_timeout": 500,
    "broken_context": 500,
    "no_subject": 500,
    "busy": 503,
    "undeclared_refusal": 500,
}


def answer_error(error: Exception, context: dict[str, Any]) -> Response:
    if isinstance(error, TicketError):
        stale_status = getattr(context["view"], "stale_status", 409)
        if error.code == references.UNKNOWN and context["request"].method == "POST":
            # Many senders give up at a 404, though the reference may be a moment from its commit.
            response = _problem(503, error.code, error.detail)
            response["Retry-After"] = str(REFERENCE_RETRY_SECONDS)
            return response
        more = {"fields": error.fields} if error.fields else {}
        return _problem(_status(error, stale_status), error.code, error.detail, **more)
    if isinstance(error, exceptions.ValidationError):
        fields = _with_default_key(error.detail)
        return _problem(400, "invalid", _sentence(fields), fields=fields)
    if isinstance(error, Http404):
        return _problem(404, "not_found", "There is nothing with that id.")
    if isinstance(error, SuspiciousOperation):  # Such as a query with thousands of parameters.
        return _problem(400, "bad_request", "The request is beyond the server's limits.")
    if isinstance(error, PermissionDenied):
        with untranslated():
            error = exceptions.PermissionDenied()
    if isinstance(error, exceptions.APIException):
        response = _problem(error.status_code, str(error.get_codes()), str(error.detail))
        if header := getattr(error, "auth_header", None):
            response["WWW-Authenticate"] = header
        return response
    if problem := try_again_later(error):
        return Response(problem, status=503)
    logger.error("A request failed", exc_info=error)
    return _problem(500, "server_error", "The request failed. The backend's log has more.")


def try_again_later(error: Exception) -> dict[str, str] | None:
    """The body of a 503, if the error is the database's and no fault of the request."""
    if is_busy(error):
        detail = "Another transaction kept it locked, so nothing was changed."
        return {"code": "busy", "detail": detail}
    if is_outage(error) or is_cancelled(error):
        logger.error("The database is not available: %s", error)
        drop_if_read_only(error)
        return {"code": "database_unavailable", "detail": "The database is not available."}
    return None


def try_again_page(request: HttpRequest, error: Exception) -> HttpResponse | None:
    """The 503 for a page, if the error is the database's and no fault of the request."""
    if not (problem := try_again_later(error)):
        return None
    if "text/html" not in request.headers.get("Accept", ""):
        return JsonResponse(problem, status=503)
    text = f"{problem['detail']} Please try again in a moment."
    return HttpResponse(text, "text/plain; charset=utf-8", status=503)


def with_lock_timeouts(view: Callable[..., Any]) -> Callable[..., Any]:
    """For a page that writes: answer 503 when a row stays locked. It is exempt from
    ATOMIC_REQUESTS, since inside a caller's transaction the engine sets no lock timeout."""

    @transaction.non_atomic_requests
    @wraps(view)
    def answer(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return view(request, *args, **kwargs)
        except DatabaseError as error:
            if not is_busy(error):
                raise
            return try_again_page(request, error)

    return answer


@csrf_exempt
@login_not_required
@transaction.non_atomic_requests
def no_such_route(request: HttpRequest) -> JsonResponse:
    detail = "There is no such route. Routes end with a slash."
    return JsonResponse({"code": "no_such_route", "detail": detail}, status=404)


def _status(error: TicketError, stale_status: int) -> int:
    match error:
        case Stale():
            return stale_status
        case Refused():
            return 409
        case Forbidden():
            return 403
    return STATUSES.get(error.code, 400)


def _problem(status: int, code: str, detail: str, **more: Any) -> Response:
    return Response({"code": code, "detail": detail, **more}, status=status)


def _with_default_key(detail: Any) -> Any:
    """Errors of no one field go under DRF's default key, whatever the project calls it."""
    if not isinstance(detail, dict):
        return detail
    renamed = {api_settings.NON_FIELD_ERRORS_KEY: DRF_DEFAULTS.NON_FIELD_ERRORS_KEY}
    return {renamed.get(name, name): why for name, why in detail.items()}


def _sentence(detail: Any) -> str:
    if isinstance(detail, dict):
        return " ".join(f"{name}: {_sentence(why)}" for name, why in detail.items())
    if isinstance(detail, list):
        return " ".join(map(_sentence, detail))
    return str(detail)
