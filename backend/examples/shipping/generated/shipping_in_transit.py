"""The handler of shipping:IN_TRANSIT.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import CallFailed, LongPass


# The carrier addresses its event by the order's id. One that came early is waiting.
async def handle(ticket: LongPass) -> None:
    try:
        # The parcel has left, so the warehouse is not asked.
        if ticket.begin_cancel():
            ticket.reason("shop_cancelled")
            await ticket.require("end-cancelled-after-shipping-known")
            ticket.end_cancel()
        if ticket.field("shipment.urgent"):
            ticket.reason("notify")
            await ticket.call(
                "notify",
                {
                    "order": ticket.field("ticket.key"),
                    "tracking": ticket.field("shipment.tracking"),
                },
                handles=["error"],
            )
            if ticket.last_call.result == "error":
                # The parcel is on its way all the same.
                ticket.log("Nobody could be notified.")
        ticket.reason("await_carrier")
        if ticket.wait_for(
            "carrier-update",
            deadline=ticket.entered_plus(ticket.setting("SHIPPING_DELIVERY_WAIT_SECONDS")),
        ):
            if ticket.payload("carrier-update", "state") == "delivered":
                await ticket.require("end-delivered", {"service": ticket.field("shipment.service")})
            else:
                await ticket.require("end-late-still-shipped")
        else:
            await ticket.require("end-late-no-news")
    # The order is left as it is at the warehouse.
    except CallFailed:
        ticket.begin_failure()
        await ticket.require(
            "end-interrupted", {"call": ticket.last_call.operation, "error": ticket.last_call.code}
        )
