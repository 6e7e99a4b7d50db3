"""The editor's entry in the admin's navigation, which lists nothing but models."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.views.generic import RedirectView

from tickets.desk.base import ReadOnlyPage
from tickets.editor.access import DRAFT, PUBLISH, VIEW
from tickets.models import Draft


@admin.register(Draft)
class EditorLink(ReadOnlyPage):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return any(map(request.user.has_perm, (DRAFT, PUBLISH, VIEW)))

    def get_urls(self) -> list[URLPattern]:
        editor = RedirectView.as_view(pattern_name="tickets:editor:home")
        return [path("", editor, name="tickets_draft_changelist")]
