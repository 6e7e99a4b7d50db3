from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from backend.examples.upload.models import Upload
from tickets.admin import SubjectAdmin


@admin.register(Upload)
class UploadAdmin(SubjectAdmin):
    list_display = ("file_name", "name", "version", "ticket_status", "problem", "ticket_diagnosis")
    search_fields = ("file_name", "name")
    ordering = ("-ticket",)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
