"""The handler of shipping:PAID.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import CallFailed, LongPass


# Decide how to ship it.
async def handle(ticket: LongPass) -> None:
    try:
        # The warehouse has the order, so it must be cancelled there too.
        if ticket.begin_cancel():
            ticket.reason("shop_cancelled")
            await ticket.require("start-cancelling")
            ticket.end_cancel()
        ticket.reason("pick_service")
        # A member's large order is urgent.
        urgent = (
            ticket.field("shipment.member")
            and ticket.field("shipment.cents") >= ticket.setting("SHIPPING_URGENT_CENTS")
        )
        await ticket.call("pick-service", {"urgent": urgent})
        await ticket.require(
            "start-shipping",
            {"urgent": urgent, "service": ticket.result("pick-service", "service")},
        )
    # The order is left as it is at the warehouse.
    except CallFailed:
        ticket.begin_failure()
        await ticket.require(
            "end-interrupted", {"call": ticket.last_call.operation, "error": ticket.last_call.code}
        )
