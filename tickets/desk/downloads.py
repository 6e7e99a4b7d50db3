"""Any list of the admin as a CSV file, which is sent while it is read."""

import codecs
import copy
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

from asgiref.sync import sync_to_async
from django.contrib import admin
from django.contrib.admin.utils import (
    NotRelationField,
    get_fields_from_path,
    label_for_field,
    lookup_field,
)
from django.contrib.admin.views.main import ALL_VAR, PAGE_VAR
from django.core.exceptions import FieldDoesNotExist, ObjectDoesNotExist
from django.core.handlers.asgi import ASGIRequest
from django.db import models
from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.urls import URLPattern, path
from django.utils import timezone, translation
from django.utils.http import content_disposition_header
from django.utils.text import capfirst, slugify
from django.views.decorators.http import require_GET

from tickets.desk import spreadsheets
from tickets.desk.refusals import Unusable

CHUNK = 2000
_NEWEST_FIRST = ("-pk", "-id", "-ticket_id")

if TYPE_CHECKING:
    _Base = admin.ModelAdmin
else:
    _Base = object


class CsvAdmin(_Base):
    """A mixin for a `ModelAdmin`, whose list gets a link that downloads all its rows.

    The file has the list's columns, and so nothing that the list would not show to this user.
    """

    csv_fields: Sequence[str] = ()
    """Further columns, named as in `list_display`."""

    def get_csv_columns(self, request: HttpRequest) -> list[Any]:
        return [*self.get_list_display(request), *self.csv_fields]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_GET(lambda request: _download(self, request)))
        name = f"{self.opts.app_label}_{self.opts.model_name}_csv"
        return [path("csv/", view, name=name), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        page: Any = super().changelist_view(request, extra_context)
        if _listing(page):
            # Around whichever template the list has, so that a project's own is still used.
            page.context_data["usher_list"] = page.resolve_template(page.template_name)
            page.template_name = "usher/desk/download.html"
        return page


def _listing(page: Any) -> Any:
    return (getattr(page, "context_data", None) or {}).get("cl")


def _download(model_admin: CsvAdmin, request: HttpRequest) -> StreamingHttpResponse:
    # The list's own view decides on rights, filters and search. Its page is never rendered.
    first_page: Any = copy.copy(request)
    first_page.GET = request.GET.copy()
    for paging in (PAGE_VAR, ALL_VAR):
        first_page.GET.pop(paging, None)
    page = model_admin.changelist_view(first_page)
    if (listing := _listing(page)) is None:
        raise Http404 if page.status_code == 200 else Unusable("The list has no such filter.")
    columns = [_Column(model_admin, n) for n in dict.fromkeys(model_admin.get_csv_columns(request))]
    zone, language = timezone.get_current_timezone(), translation.get_language()
    chunks = _chunks(listing.queryset, columns, zone, language)
    noun = slugify(str(model_admin.opts.verbose_name_plural)) or "list"
    name = f"{noun}-{timezone.localdate()}.csv"
    return StreamingHttpResponse(
        # Under ASGI, Django would read a plain iterator to its end before sending any of it.
        _in_a_thread(chunks) if isinstance(request, ASGIRequest) else chunks,
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


def _chunks(
    rows: models.QuerySet[Any], columns: list["_Column"], zone: tzinfo, language: str | None
) -> Iterator[bytes]:
    with translation.override(language):
        headings = [each.heading(zone) for each in columns]
    # Without the mark, Excel reads the file in a local code page.
    yield codecs.BOM_UTF8 + spreadsheets.lines([headings], zone)
    order = rows.query.order_by
    chunks = _by_id(rows) if not order or order[0] in _NEWEST_FIRST else _as_sorted(rows)
    while True:
        # The middleware that chose these has returned by now.
        with timezone.override(zone), translation.override(language):
            if (chunk := next(chunks, None)) is None:
                return
            values = ([each.value(row) for each in columns] for row in chunk)
            text = spreadsheets.lines(values, zone)
        if text:
            yield text


def _by_id(rows: models.QuerySet[Any]) -> Iterator[list[Any]]:
    """Each chunk is a query of its own, so a slow reader holds no cursor and no transaction. An id
    never changes, so a row which changes meanwhile does not come twice."""
    rows = rows.order_by("-pk")
    yield (chunk := list(rows[:CHUNK]))
    while len(chunk) == CHUNK:
        yield (chunk := list(rows.filter(pk__lt=chunk[-1].pk)[:CHUNK]))


def _as_sorted(rows: models.QuerySet[Any]) -> Iterator[list[Any]]:
    """What they are sorted by may change meanwhile, so their order is read once, as ids."""
    ids = list(rows.values_list("pk", flat=True))
    for start in range(0, len(ids), CHUNK):
        wanted = ids[start : start + CHUNK]
        found = {row.pk: row for row in rows.filter(pk__in=wanted).order_by()}
        yield [found[pk] for pk in wanted if pk in found]


async def _in_a_thread(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while chunk := await sync_to_async(lambda: next(chunks, b""))():
        yield chunk


class _Column:
    """An entry of `list_display`, looked up once and not for each row."""

    def __init__(self, model_admin: CsvAdmin, name: Any) -> None:
        self._admin, self._name = model_admin, name
        self._field: Any = None
        with suppress(FieldDoesNotExist, NotRelationField):
            if isinstance(name, str) and name != "__str__":
                self._field = get_fields_from_path(model_admin.model, name)[-1]
        self._choices = dict(getattr(self._field, "flatchoices", ()))

    def heading(self, zone: tzinfo) -> str:
        given = label_for_field(self._name, self._admin.model, self._admin)
        label = " ".join(str(given).split())  # Django gives `ticket__id` two spaces.
        is_time = isinstance(self._field, models.DateTimeField)
        return capfirst(f"{label} ({zone})" if is_time else label)

    def value(self, row: models.Model) -> object:
        try:
            if self._field is None:
                shown = lookup_field(self._name, row, self._admin)[2]
                return None if shown == self._admin.get_empty_value_display() else shown
            value: Any = row
            for part in self._name.split("__"):
                value = None if value is None else getattr(value, part)
        except ObjectDoesNotExist:
            return None
        return self._choices.get(value, value) if self._choices else value
