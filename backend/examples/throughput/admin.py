from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from backend.examples.throughput.models import Report
from tickets.admin import SubjectAdmin


@admin.register(Report)
class ReportAdmin(SubjectAdmin):
    list_display = ("__str__", "period_start", "finished", "ticket_status", "ticket_diagnosis")
    search_fields = ("ticket__key__exact",)
    search_name = "Throughput up to {period_end} UTC"

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
