from typing import Any

import msgspec
from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.utils.text import Truncator

from handlers.record import POSTPONED, Called, Record
from tickets.builtin.deliveries.ticket_type import DELIVERED
from tickets.desk.tickets import SubjectAdmin
from tickets.models import Delivery, Pass

LISTED_ERROR = 120


@admin.register(Delivery)
class DeliveryAdmin(SubjectAdmin):
    readonly_fields = ("attempts", "last_error")
    fields = ("message", "destination", "kind", "sender", *readonly_fields)
    list_display = (
        *("__str__", "sender", "ticket_status", "attempts", "short_error"),
        *("ticket_diagnosis", "ticket_age"),
    )
    search_fields = ("message", "destination")
    search_name = "{message} to {destination}"
    search_help_text = "Any part of the message's name or of the destination"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Delivery]:
        # The row is written only when its retries are over. Until then, only passes know of errors.
        tried = (
            Pass.objects.filter(ticket=OuterRef("ticket"), record_json__contains='"step":"call"')
            .exclude(record_json__contains=f'"code":"{POSTPONED}"')
            .order_by("-pk")
        )
        rows = super().get_queryset(request).select_related("sender")
        return rows.annotate(last_try=Subquery(tried.values("record_json")[:1]))

    def get_list_filter(self, request: HttpRequest) -> Any:
        return (*self.list_filter, "destination")

    def get_csv_columns(self, request: HttpRequest) -> list[Any]:
        listed = super().get_csv_columns(request)
        return ["last_error" if name == "short_error" else name for name in listed]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def attempts(self, row: Delivery) -> int | None:
        """In its latest round: "Retry" starts another."""
        call = _last_call(row)
        return call.attempt - call.reply.postponed if call else None

    def last_error(self, row: Delivery) -> str:
        call = _last_call(row)
        if row.ticket.status == DELIVERED or not call or call.reply.result == "ok":
            return row.error or self.get_empty_value_display()
        return ": ".join(filter(None, (call.reply.code, call.reply.detail)))

    @admin.display(description="last error")
    def short_error(self, row: Delivery) -> str:
        return Truncator(self.last_error(row)).chars(LISTED_ERROR)


def _last_call(row: Any) -> Called | None:
    steps = msgspec.json.decode(row.last_try, type=Record).steps if row.last_try else []
    return next((step for step in reversed(steps) if isinstance(step, Called)), None)
