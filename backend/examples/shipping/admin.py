from django.contrib import admin

from backend.examples.shipping.models import Shipment
from tickets.admin import SubjectAdmin


@admin.register(Shipment)
class ShipmentAdmin(SubjectAdmin):
    list_display = (*SubjectAdmin.list_display, "ticket__outcome", "service")
    search_fields = ("ticket__key__exact",)
    search_help_text = "The order's id"
    fields = readonly_fields = ("member", "cents", "urgent", "service", "tracking")
