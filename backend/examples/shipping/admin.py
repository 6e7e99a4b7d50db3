from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from backend.examples.shipping.models import Shipment
from tickets.admin import SubjectAdmin


@admin.register(Shipment)
class ShipmentAdmin(SubjectAdmin):
    list_display = (*SubjectAdmin.list_display, "ticket__outcome", "service")
    search_fields = ("ticket__key__exact",)
    search_name = "Order {ticket__key}"
    search_help_text = "The order's id, or a part of a recent one"
    readonly_fields = ("member", "cents", "urgent", "service", "tracking")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """Until the order is seen paid they hold defaults, which staff would take for facts."""
        return self.readonly_fields if obj and obj.ticket.moves.filter(target="PAID") else ()
