"""The service request: its statuses, what its handlers may read, and its settings."""

from typing import Any

from backend.orders.models import Order
from tickets import Field, Money, Setting, Status, TicketType

BOOKED = "BOOKED"
PENDING = "PENDING"
ASSIGNED = "ASSIGNED"
DECLINED = "DECLINED"
PROCESS = "PROCESS"
DONE = "DONE"
CLOSED = "CLOSED"
OPEN = (BOOKED, PENDING, ASSIGNED, DECLINED, PROCESS, DONE)

ROUND_SIZE = "SERVICE_REQUEST_ROUND_SIZE"
ROUND_SECONDS = "SERVICE_REQUEST_ROUND_SECONDS"
MAX_ROUNDS = "SERVICE_REQUEST_MAX_ROUNDS"
LIFETIME = "SERVICE_REQUEST_BOOKING_LIFETIME_SECONDS"

service_request = TicketType(
    "service_request",
    number=2,
    forecast=True,
    statuses=[
        Status(BOOKED, "Looking for providers to offer it to.", handled=True),
        Status(PENDING, "Offered to providers, who may take it.", handled=True),
        Status(ASSIGNED, "A provider has taken it, and has yet to start."),
        Status(DECLINED, "Its provider has given it up.", handled=True),
        Status(PROCESS, "Its provider is doing the work."),
        Status(DONE, "The work is done, and it closes once it is paid.", handled=True),
        Status(CLOSED, "Nothing more will happen.", final=True),
    ],
    subjects=Order.objects.select_related("service"),
    inputs=[
        Field("service", "number"),
        Field("client"),
        Field("price", "money"),
        Field("description", optional=True),
    ],
    create_permission="orders.add_order",
    context=[
        Field("id", "number", "The order's id."),
        Field("service", "number", "The id of the service ordered."),
        Field("service_is_active", "boolean", "Whether that service is still offered."),
        Field("client", "text", "The host application's reference for the client."),
        Field("price", "money", "The price, with its currency."),
        Field("provider", "number", "The id of the provider, if it has one.", optional=True),
        Field("paid", "boolean", "Whether the client has paid."),
        Field("on_hold", "boolean", "Whether somebody has put it on hold."),
        Field("created_at", "datetime", "When it was ordered."),
        Field("search_started_at", "datetime", "When it was ordered, or last lost its provider."),
        Field("rounds_used", "number", "How many offer rounds it has had in this search."),
        Field("round_deadline", "datetime", "When the current round ends.", optional=True),
        Field("open_offers", "number", "Offers of the current round not yet turned down."),
    ],
    settings=[
        Setting(
            "SERVICE_REQUEST_DECLINED_RECHECK_SECONDS",
            60,
            "How long a declined order waits before its return is tried again.",
        ),
        Setting(
            "SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS",
            3600,
            "How long after its decline an order that cannot return is closed.",
        ),
        Setting(ROUND_SIZE, 3, "How many providers one round asks.", "number"),
        Setting(ROUND_SECONDS, 120, "How long providers have to answer."),
        Setting(MAX_ROUNDS, 5, "The most rounds in one search.", "number"),
        Setting(
            LIFETIME,
            86400,
            "How long after its search started an order with no provider is closed.",
        ),
        Setting(
            "SERVICE_REQUEST_CLOSE_RECHECK_SECONDS",
            3600,
            "How long an unpaid or held order waits, unless woken, before a close is tried again.",
        ),
    ],
)


@service_request.context
def order_context(order: Order) -> dict[str, Any]:
    return {
        "id": order.pk,
        "service": order.service_id,
        "service_is_active": order.service.is_active,
        "client": order.client,
        "price": Money(order.price, order.currency),
        "provider": order.provider_id,
        "paid": order.paid,
        "on_hold": order.on_hold,
        "created_at": order.created_at,
        "search_started_at": order.search_restarted_at or order.created_at,
        "rounds_used": order.rounds_used - order.earlier_rounds,
        "round_deadline": order.round_deadline,
        "open_offers": order.open_offers,
    }
