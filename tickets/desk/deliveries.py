from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from tickets.desk.tickets import SubjectAdmin
from tickets.models import Delivery


@admin.register(Delivery)
class DeliveryAdmin(SubjectAdmin):
    fields = ("message", "destination", "kind", "sender", "error")
    list_display = ("__str__", "sender", "ticket_status", "error", "ticket_diagnosis", "ticket_age")
    list_select_related = ("sender",)

    def get_list_filter(self, request: HttpRequest) -> Any:
        return (*self.list_filter, "destination")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
