"""What the admin pages share."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.contrib import admin
from django.core.paginator import Paginator
from django.http import HttpRequest
from django.template.response import TemplateResponse

from tickets.desk.checked import CheckedAdmin
from tickets.diagnosis.dashboard import count_up_to_limit

if TYPE_CHECKING or not apps.is_installed("unfold"):
    ThemedAdmin = admin.ModelAdmin
else:
    from unfold.admin import ModelAdmin as ThemedAdmin


class BoundedPaginator(Paginator):
    @cached_property
    def count(self) -> int:
        return count_up_to_limit(self.object_list)  # type: ignore[arg-type]


class Page(CheckedAdmin, ThemedAdmin):
    paginator = BoundedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50
    linked_lookups: tuple[str, ...] = ()

    class Media:
        css = {"all": ("usher/desk.css",)}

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
