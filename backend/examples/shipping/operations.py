"""The calls to three services: the warehouse, the carrier, and the messenger that knows how to
reach each customer."""

from tickets import Field, Http, Operation

ORDER = Field("order", help="The warehouse's id of the order.")
SERVICE = Field("service", help="The carrier's service.", values=("standard", "express"))
STATES = ("received", "paid", "shipped", "delivered", "cancelled")

_WAREHOUSE_TIMEOUT = 30
_NO_RECIPIENT = ((422, "no_recipient"),)
_REFUSED = ((409, "refused"),)

# Each key lasts for the ticket, not the stay: an unpaid order that the shop then cancels too is
# one cancellation to the warehouse.
OPERATIONS = [
    Operation(
        "look-up",
        Http("warehouse", "GET", "/v1/orders/{order}"),
        arguments=(ORDER,),
        result=(
            Field("state", values=STATES),
            Field("member", "boolean"),
            Field("cents", "number"),
        ),
        timeout=_WAREHOUSE_TIMEOUT,
        retries=("SHIPPING_LOOK_UP_RETRY_SECONDS",) * 3,
        changes=False,
        help="Ask the warehouse how the order stands.",
    ),
    Operation(
        "remind",
        Http("messenger", "POST", "/v1/reminders", _NO_RECIPIENT),
        arguments=(ORDER, Field("number", "number")),
        errors=("no_recipient",),
        retries=("SHIPPING_REMIND_RETRY_SECONDS",) * 2,
        key="ticket",
        help="Remind the customer to pay.",
    ),
    Operation(
        "cancel-order",
        Http("warehouse", "POST", "/v1/orders/{order}/cancellations", _REFUSED),
        arguments=(ORDER,),
        errors=("refused",),
        timeout=_WAREHOUSE_TIMEOUT,
        key="ticket",
        help="Cancel the order at the warehouse, which refuses once it has shipped.",
    ),
    Operation(
        "pick-service",
        Http("carrier", "GET", "/v1/best-service"),
        arguments=(Field("urgent", "boolean"),),
        result=(SERVICE,),
        retries=("SHIPPING_PICK_RETRY_1_SECONDS", "SHIPPING_PICK_RETRY_2_SECONDS"),
        changes=False,
        help="Ask the carrier which service suits.",
    ),
    Operation(
        "ship",
        Http("warehouse", "POST", "/v1/orders/{order}/shipments", _REFUSED),
        arguments=(ORDER, SERVICE),
        result=(Field("tracking"),),
        errors=("refused",),
        timeout=_WAREHOUSE_TIMEOUT,
        key="ticket",
        help="Have the warehouse ship the order, which it refuses unless the order is paid.",
    ),
    Operation(
        "notify",
        Http("messenger", "POST", "/v1/notices", _NO_RECIPIENT),
        arguments=(ORDER, Field("tracking")),
        errors=("no_recipient",),
        key="ticket",
        help="Tell the customer that the order is on its way.",
    ),
]
