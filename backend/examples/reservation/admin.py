from django.contrib import admin
from django.http import HttpRequest

from backend.examples.reservation.models import Reservation
from tickets.admin import SubjectAdmin


@admin.register(Reservation)
class ReservationAdmin(SubjectAdmin):
    fields = readonly_fields = ("item", "quantity", "rejection")
    list_display = ("__str__", "item", "quantity", "ticket_status", "ticket_diagnosis", "rejection")
    search_fields = ("item",)
    search_name = "Reservation {pk}"

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        """The warehouse has been told the item and the quantity, so nobody may change them."""
        return False
