"""Every form of the desk acts once, by the receipts of `tickets.forms.once`.

Each page that is served gets one mark in all of its forms. A page that asks for more, such as a
confirmation, has the mark of the form that led to it.

A view needs to do nothing for this, beyond telling the truth: see `_Witness.state`.
"""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import SimpleTemplateResponse
from django.urls import URLPattern, reverse
from django.utils.html import escape
from django.utils.http import url_has_allowed_host_and_scheme

from tickets.desk import unsent
from tickets.forms import once
from tickets.models import Receipt

_CSRF_INPUT = b'<input type="hidden" name="csrfmiddlewaretoken"'

if TYPE_CHECKING:
    _Base = admin.ModelAdmin
else:
    _Base = object


class OnceAdmin(_Base):
    """A mixin for a `ModelAdmin`. It guards every form of every view in `get_urls`."""

    @property
    def media(self) -> forms.Media:
        script: Any = forms.Script("usher/desk/desk.js", type="module")
        return super().media + forms.Media(js=[script])

    @property
    def urls(self) -> list[URLPattern]:
        return [
            URLPattern(each.pattern, self._guarded(each.callback), each.default_args, each.name)
            if isinstance(each, URLPattern)
            else each
            for each in super().urls
        ]

    def log_addition(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        _note_success(request)
        return super().log_addition(request, *args, **kwargs)

    def log_change(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        _note_success(request)
        return super().log_change(request, *args, **kwargs)

    def _advice_on_repeat(self, request: HttpRequest) -> str:
        """What to add for someone who may never have seen the first answer."""
        return ""

    def _back(self, request: HttpRequest) -> HttpResponse:
        """Go to the page that a form has named, or that it was on, or else to the list."""
        back, view = request.POST.get("next", ""), request.resolver_match
        if url_has_allowed_host_and_scheme(back, allowed_hosts=None):
            return HttpResponseRedirect(back)
        if view and str(view.url_name).endswith(("_change", "_changelist")):
            return HttpResponseRedirect(request.get_full_path())
        return HttpResponseRedirect(self._url("changelist"))

    def _url(self, view: str) -> str:
        name = f"admin:{self.opts.app_label}_{self.opts.model_name}_{view}"
        return reverse(name, current_app=self.admin_site.name)

    def _guarded(self, view: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(view)
        def answer(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            # Programs send no mark. For someone who is logged out, the view only asks for a login.
            if not (once.is_marked(request) and self.admin_site.has_permission(request)):
                return _with_marks(view(request, *args, **kwargs))
            sending = once.Sending(request)
            if earlier := sending.begin():
                level = messages.INFO if earlier.state == Receipt.State.DONE else messages.WARNING
                text = f"{once.answer_to_repeat(earlier)} {self._advice_on_repeat(request)}"
                messages.add_message(request, level, text.strip())
                return self._back(request)
            witness = _Witness(request, sending)
            response = sending.carry_out(lambda: view(request, *args, **kwargs), witness.state)
            if witness.state(response):
                return _with_marks(response)
            unsent.keep(request, response)
            return _with_marks(response, request.POST[once.FIELD])

        return answer


class _Witness:
    """Tells from a view's messages and its response whether it has acted."""

    def __init__(self, request: HttpRequest, sending: once.Sending) -> None:
        self.request, self.sending = request, sending
        self.levels: list[int] = []
        """Of the messages that the view has given."""
        self._listen()

    def state(self, response: HttpResponse) -> Receipt.State | None:
        """What the view has done. None lets the form be sent again.

        It has acted if it said so, by a message below a warning or in the admin's log, or if it
        redirects without a word. A file or JSON leaves the page in place, to be used again.
        """
        redirects = 300 <= response.status_code < 400
        if response.status_code >= 400:
            return self.sending.state_after_error()
        if not (redirects or _is_page(response)):
            return None
        if not self.levels:
            return Receipt.State.DONE if redirects else None
        if min(self.levels) >= messages.WARNING:
            return None
        is_whole = max(self.levels) < messages.WARNING
        return Receipt.State.DONE if is_whole else Receipt.State.PARTLY_DONE

    def _listen(self) -> None:
        request: Any = self.request
        request.usher_levels = self.levels
        # Reading the messages afterwards would use them up.
        storage: Any = messages.get_messages(request)
        add = storage.add

        def note_and_add(level: int, *args: Any, **kwargs: Any) -> None:
            self.levels.append(int(level))
            add(level, *args, **kwargs)

        storage.add = note_and_add


def _note_success(request: HttpRequest) -> None:
    getattr(request, "usher_levels", []).append(messages.SUCCESS)


def _is_page(response: HttpResponse) -> bool:
    is_html = response.get("Content-Type", "").startswith("text/html")
    return is_html and not response.streaming and not response.has_header("Content-Disposition")


def _with_marks(response: Any, kept: str = "") -> Any:
    """Marks go into the finished page, since the templates of most forms are Django's, a theme's or
    a project's. Every form that posts has a CSRF field, and users' text has no bare `<`."""

    def mark(page: HttpResponse) -> None:
        value = escape(kept or once.new_mark())
        field = f'<input type="hidden" name="{once.FIELD}" value="{value}">'
        page.content = page.content.replace(_CSRF_INPUT, field.encode() + _CSRF_INPUT)

    if not _is_page(response) or response.has_header("Content-Length"):
        return response
    if isinstance(response, SimpleTemplateResponse):
        response.add_post_render_callback(mark)
    else:
        mark(response)
    return response
