from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from backend.orders.models import Order, Provider, Service


@admin.register(Service)
class ServiceAdmin(ModelAdmin):
    list_display = ("name", "is_active")
    list_filter = ("is_active",)
    search_fields = ("name",)
    ordering = ("name",)


@admin.register(Provider)
class ProviderAdmin(ModelAdmin):
    list_display = ("name", "is_active")
    list_filter = ("is_active",)
    search_fields = ("name",)
    ordering = ("name",)
    autocomplete_fields = ("services",)


@admin.register(Order)
class OrderAdmin(ModelAdmin):
    list_display = ("id", "client", "service", "ticket__status", "provider", "on_hold")
    list_select_related = ("ticket", "service", "provider")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
