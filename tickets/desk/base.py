"""What the admin pages share."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.contrib import admin
from django.contrib.admin.utils import unquote
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from tickets.desk import live
from tickets.desk.checked import CheckedAdmin
from tickets.desk.downloads import CsvAdmin
from tickets.diagnosis.dashboard import count_up_to_limit
from tickets.engine.transactions import limit_lock_waits
from tickets.http.errors import with_lock_timeouts

if TYPE_CHECKING or not apps.is_installed("unfold"):
    ThemedAdmin = admin.ModelAdmin
else:
    from unfold.admin import ModelAdmin as ThemedAdmin


class BoundedPaginator(Paginator):
    @cached_property
    def count(self) -> int:
        return count_up_to_limit(self.object_list)  # type: ignore[arg-type]


class Page(CheckedAdmin, CsvAdmin, ThemedAdmin):
    paginator = BoundedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50
    linked_lookups: tuple[str, ...] = ()
    has_project_views = False
    """Whether a project may add views or actions, which then count on its ATOMIC_REQUESTS."""
    _has_live_pages = False
    """Whether its list, and what its page has inside `data-usher-live`, keep up to date."""

    class Media:
        css = {"all": ("usher/desk.css",)}

    def _guarded(self, view: Callable[..., Any]) -> Callable[..., Any]:
        guarded = super()._guarded(view)
        return guarded if self.has_project_views else with_lock_timeouts(guarded)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        view = partial(super().change_view, request, object_id, *args, **kwargs)
        if request.method != "GET" or not self._has_live_pages:
            return view()
        obj = self.get_object(live.for_pulse(request), unquote(object_id))
        if obj is not None and self.has_view_or_change_permission(request, obj):
            return live.answer(request, live.pulse_of(self._pulse(obj)), view)
        # For a row that is gone, Django would leave a message at each refresh.
        return HttpResponse(status=403 if obj else 404) if live.is_refresh(request) else view()

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        view = partial(super().changelist_view, request, extra_context)
        is_live = request.method == "GET" and self._has_live_pages
        if is_live and self.has_view_or_change_permission(request):
            return live.answer(request, live.pulse_of(live.activity()), view)
        return view()

    def _pulse(self, obj: Any) -> object:
        """Cheap facts that change whenever this row's page would."""
        return live.activity()

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """Django saves a form in a transaction of its own, which could wait for a row for ever."""
        form_view = super().changeform_view

        @transaction.atomic
        def save(request: HttpRequest) -> Any:
            limit_lock_waits()
            return form_view(request, *args, **kwargs)

        if request.method == "POST":
            return with_lock_timeouts(save)(request)
        return form_view(request, *args, **kwargs)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def lookup_allowed(self, lookup: str, value: Any, request: Any = None) -> bool:
        """Allow only the lookups of filters and of our links. Others might scan every row."""
        declared = self.get_list_filter(request)
        filtered = (each[0] if isinstance(each, tuple) else each for each in declared)
        names = [getattr(each, "parameter_name", each) for each in filtered]
        known = lookup in self.linked_lookups or any(lookup.startswith(str(n)) for n in names)
        return known and self.is_plain(lookup, value, request)

    def render(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        request.current_app = self.admin_site.name
        shared = {**self.admin_site.each_context(request), "opts": self.opts}
        return TemplateResponse(request, f"usher/desk/{template}", shared | context)


class ReadOnlyPage(Page):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
