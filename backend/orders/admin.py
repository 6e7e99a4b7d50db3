from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from backend.orders.models import Order, Provider, Service
from tickets.admin import CheckedAdmin, CsvAdmin, SubjectAdmin

SHOWN_OFFERS = 30


class DirectoryAdmin(CheckedAdmin, CsvAdmin, ModelAdmin):
    list_display = ("name", "is_active")
    list_filter = ("is_active",)
    search_fields = ("name",)
    ordering = ("name",)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # Orders refer to them for good; make one inactive instead.


admin.site.register(Service, DirectoryAdmin)
admin.site.register(Provider, DirectoryAdmin, autocomplete_fields=("services",))


@admin.register(Order)
class OrderAdmin(SubjectAdmin):
    list_display = (
        "__str__",
        "client",
        "service",
        "provider",
        "ticket_status",
        "ticket_diagnosis",
        "ticket_age",
        "hold",
    )
    csv_fields = ("price", "currency", "paid", "closed_reason")
    search_fields = ("client", "provider__name")
    search_name = "Order {pk}"
    search_help_text = "Order number, or any part of the client or provider"
    readonly_fields = (
        "service",
        "provider",
        "cost",
        "paid",
        "hold",
        "closed_reason",
        "created_at",
        "offered_to",
        "declined_by",
    )
    fields = ("client", *readonly_fields, "description")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Order]:
        return super().get_queryset(request).select_related("service", "provider")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Order], search_term: str
    ) -> tuple[QuerySet[Order], bool]:
        number = search_term.strip().lower().removeprefix("order").strip().removeprefix("#")
        is_number = number.isascii() and number.isdecimal() and len(number) < 19
        numbered = queryset.filter(pk=int(number)) if is_number else queryset.none()
        # Names have no index, so they are read only for what could be a part of one.
        if (is_number or number in "order") and not numbered.exists():
            return super().get_search_results(request, queryset, search_term)
        found, _ = CheckedAdmin.get_search_results(self, request, queryset, search_term)
        return found | numbered, False

    def offers(self, obj: Order, action: str) -> bool:
        return action != ("hold" if obj.on_hold else "release-hold")

    @admin.display(description="price")
    def cost(self, order: Order) -> str:
        return f"{order.price} {order.currency}"

    def hold(self, order: Order) -> str:
        return f"Held by {order.held_by}" if order.on_hold else "-"

    def offered_to(self, order: Order) -> str:
        offers = order.offers.select_related("provider").order_by("-pk")[:SHOWN_OFFERS]
        lines = (f"{o.provider}, round {o.round}: {o.get_state_display().lower()}" for o in offers)
        return "\n".join(lines) or "-"

    def declined_by(self, order: Order) -> str:
        return "\n".join(order.declines.values_list("provider__name", flat=True)) or "-"
