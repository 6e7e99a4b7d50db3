"""Telling staff why the desk will not take a request."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse


class Unusable(BadRequest):
    """A request that is refused before anything is written, with a reason for its sender."""


def with_reasons(view: Callable[..., Any]) -> Callable[..., Any]:
    """Answer `Unusable` with its reason, which Django's own page for a 400 leaves out."""

    @wraps(view)
    def answer(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return view(request, *args, **kwargs)
        except Unusable as error:
            return HttpResponse(str(error), "text/plain; charset=utf-8", status=400)

    return answer
