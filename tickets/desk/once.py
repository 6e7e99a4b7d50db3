"""A form that is sent twice acts once.

Each page that is served gets a random mark in all of its forms. A sending is known by that mark and
by all else that it holds, so the same text from a fresh page, or other text from an old page, is a
new one. The first to insert its receipt runs the view, and keeps it only if the view acted. A page
that asks for more, such as a confirmation, has the mark of the form that led to it. After Back,
`static/usher/desk/once.js` sends the mark that the page had before.

A view needs to do nothing for this, beyond telling the truth: see `_Sending.state`.
"""

import hashlib
import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any

import msgspec
from django import forms
from django.contrib import admin, messages
from django.db import DatabaseError, IntegrityError, connection, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import SimpleTemplateResponse
from django.urls import URLPattern, reverse
from django.utils import timezone
from django.utils.html import escape
from django.utils.http import url_has_allowed_host_and_scheme

from tickets.declaring import conf
from tickets.desk import unsent
from tickets.diagnosis import words
from tickets.engine.transactions import is_busy, write
from tickets.models import Receipt

FIELD = "usher_page"
LOOK_AGAIN_SECONDS = 0.05

_CSRF_FIELD = "csrfmiddlewaretoken"
_CSRF_INPUT = f'<input type="hidden" name="{_CSRF_FIELD}"'.encode()
_NOT_WHAT_IS_ASKED = (_CSRF_FIELD, "next", "ask_first", "seen")
"""They differ between a page, its confirmation, and the page as it is fetched again after Back."""
_WRITES = re.compile(r"\s*(WITH\b.*\b)?(INSERT|UPDATE|DELETE|MERGE)\b", re.IGNORECASE | re.DOTALL)
_ANSWERS = {
    Receipt.State.DONE: (
        messages.INFO,
        "This form was sent already, at {}, and was carried out then. Nothing was done again.",
    ),
    Receipt.State.PARTLY_DONE: (
        messages.WARNING,
        "This form was sent already, at {}, and only part of it may have been carried out then."
        " Nothing was done again. Look at what is left to do.",
    ),
    Receipt.State.BEGUN: (
        messages.WARNING,
        "This form was sent already, at {}, and is still being carried out, or was cut off."
        " Nothing was done again. Look at whether it took effect before you fill it in anew.",
    ),
}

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
            if not (_is_marked(request) and self.admin_site.has_permission(request)):
                return _with_marks(view(request, *args, **kwargs))
            sending = _Sending(request)
            if earlier := sending.begin():
                level, text = _ANSWERS[Receipt.State(earlier.state)]
                text = f"{text.format(words.clock(earlier.at))} {self._advice_on_repeat(request)}"
                messages.add_message(request, level, text.strip())
                return self._back(request)
            response = sending.carry_out(lambda: view(request, *args, **kwargs))
            if sending.state(response):
                return _with_marks(response)
            unsent.keep(request, response)
            return _with_marks(response, request.POST[FIELD])

        return answer


class _Sending:
    def __init__(self, request: HttpRequest) -> None:
        self.request, self.digest = request, _digest(request)
        self.receipt = Receipt.objects.filter(digest=self.digest)
        self.levels: list[int] = []
        """Of the messages that the view has given."""
        self.has_committed = False

    def begin(self) -> Receipt | None:
        """Take the right to run the view. If an earlier sending has it, return its receipt.

        The receipt is committed on its own: with the view inside its transaction, the engine could
        neither retry a conflict nor commit a bulk action in parts.
        """
        give_up = time.monotonic() + conf.value(conf.LOCK_TIMEOUT)
        while True:
            earlier = self.receipt.first()
            if earlier is None and self._insert():
                return None
            # The browser shows only the last answer to a double click, so wait for the outcome.
            if (earlier and earlier.state != Receipt.State.BEGUN) or time.monotonic() > give_up:
                return earlier or self.receipt.first() or Receipt(at=timezone.now())
            time.sleep(LOOK_AGAIN_SECONDS)

    def carry_out(self, view: Callable[[], Any]) -> Any:
        self._listen()
        try:
            with connection.execute_wrapper(self._watch):
                response = view()
        except Exception:
            self._settle(self._state_after_error())
            raise
        self._settle(self.state(response))
        return response

    def _settle(self, state: Receipt.State | None) -> None:
        # The person must get the answer, which may hold a secret, or the view's own error. A
        # receipt that stays begun still stops a repeat.
        with suppress(DatabaseError):
            write(lambda: self.receipt.update(state=state) if state else self.receipt.delete())

    def _watch(self, execute: Callable[..., Any], sql: Any, *args: Any) -> Any:
        result = execute(sql, *args)
        if not self.has_committed and _WRITES.match(str(sql)):
            transaction.on_commit(lambda: setattr(self, "has_committed", True))
        return result

    def _state_after_error(self) -> Receipt.State | None:
        return Receipt.State.PARTLY_DONE if self.has_committed else None

    def state(self, response: HttpResponse) -> Receipt.State | None:
        """What the view has done. None lets the form be sent again.

        It has acted if it said so, by a message below a warning or in the admin's log, or if it
        redirects without a word. A file or JSON leaves the page in place, to be used again.
        """
        redirects = 300 <= response.status_code < 400
        if response.status_code >= 400:
            return self._state_after_error()
        if not (redirects or _is_page(response)):
            return None
        if not self.levels:
            return Receipt.State.DONE if redirects else None
        if min(self.levels) >= messages.WARNING:
            return None
        is_whole = max(self.levels) < messages.WARNING
        return Receipt.State.DONE if is_whole else Receipt.State.PARTLY_DONE

    def _insert(self) -> bool:
        try:
            write(lambda: Receipt.objects.create(digest=self.digest, at=timezone.now()))
        except DatabaseError as error:
            if isinstance(error, IntegrityError) or is_busy(error):
                return False
            raise
        return True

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


def _is_marked(request: HttpRequest) -> bool:
    return request.method == "POST" and bool(request.POST.get(FIELD))


def _digest(request: HttpRequest) -> str:
    """The mark is in it and is stored nowhere, so nothing that was typed can be guessed from it."""
    fields = sorted(
        # The tickets, without their stays: the first sending may itself have moved them.
        (name, [re.sub(r":[0-9]+", "", each) for each in values] if name == "tickets" else values)
        for name, values in request.POST.lists()
        if name not in _NOT_WHAT_IS_ASKED
    )
    files = [(name, f.name, f.size) for name, chosen in request.FILES.lists() for f in chosen]
    whole = (str(request.user.pk), request.path, fields, files)
    return hashlib.sha256(msgspec.json.encode(whole)).hexdigest()


def _is_page(response: HttpResponse) -> bool:
    is_html = response.get("Content-Type", "").startswith("text/html")
    return is_html and not response.streaming and not response.has_header("Content-Disposition")


def _with_marks(response: Any, kept: str = "") -> Any:
    """Marks go into the finished page, since the templates of most forms are Django's, a theme's or
    a project's. Every form that posts has a CSRF field, and users' text has no bare `<`."""

    def mark(page: HttpResponse) -> None:
        value = escape(kept or secrets.token_urlsafe(16))
        field = f'<input type="hidden" name="{FIELD}" value="{value}">'
        page.content = page.content.replace(_CSRF_INPUT, field.encode() + _CSRF_INPUT)

    if not _is_page(response) or response.has_header("Content-Length"):
        return response
    if isinstance(response, SimpleTemplateResponse):
        response.add_post_render_callback(mark)
    else:
        mark(response)
    return response
