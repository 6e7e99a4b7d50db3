"""What the admin pages share."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.contrib import admin
from django.core.paginator import Paginator
from django.http import HttpRequest
from django.template.response import TemplateResponse

from tickets.diagnosis.dashboard import count_up_to_limit

if TYPE_CHECKING or not apps.is_installed("unfold"):
    ThemedAdmin = admin.ModelAdmin
else:
    from unfold.admin import ModelAdmin as ThemedAdmin


class BoundedPaginator(Paginator):
    @cached_property
    def count(self) -> int:
        return count_up_to_limit(self.object_list)  # type: ignore[arg-type]


class Page(ThemedAdmin):
    paginator = BoundedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50

    class Media:
        css = {"all": ("usher/desk.css",)}

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def render(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        request.current_app = self.admin_site.name
        shared = {**self.admin_site.each_context(request), "opts": self.opts}
        return TemplateResponse(request, f"usher/desk/{template}", shared | context)


class ReadOnlyPage(Page):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
