"""Who may use the inbox: anyone who is logged in. `Rights` decides what they find there."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CsrfViewMiddleware
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, requires_csrf_token
from django.views.decorators.http import require_http_methods

from tickets.http.errors import with_lock_timeouts

View = Callable[..., Any]


def page(*, posts: bool = False, rescue: View | None = None) -> Callable[[View], View]:
    """Guard a view. A POST that has no login or no valid CSRF token goes to `rescue`, which must
    not act on it. If that returns None, the request is turned away as usual."""

    def decorate(view: View) -> View:
        # It checks the login and the token itself: a project's middleware would drop the form.
        @csrf_exempt
        @login_not_required
        @with_lock_timeouts
        @never_cache
        @require_http_methods(["GET", "HEAD", *(["POST"] if posts else [])])
        @requires_csrf_token
        @wraps(view)
        def guarded(request: HttpRequest, **route: Any) -> HttpResponse:
            refusal: HttpResponse | None
            if request.user.is_authenticated:
                refusal = CsrfViewMiddleware(view).process_view(request, view, (), route)
            else:
                refusal = redirect_to_login(request.get_full_path())
            response: HttpResponse
            if refusal is None:
                response = view(request, **route)
            else:
                rescued = rescue and request.method == "POST" and rescue(request, **route)
                response = rescued or refusal
            return response

        return guarded

    return decorate
