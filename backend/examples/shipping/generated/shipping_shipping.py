"""The handler of shipping:SHIPPING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import CallFailed, LongPass


# If a worker dies after the call, the next one repeats it with the same key.
async def handle(ticket: LongPass) -> None:
    try:
        # The warehouse has the order, so it must be cancelled there too.
        if ticket.begin_cancel():
            ticket.reason("shop_cancelled")
            await ticket.require("start-cancelling")
            ticket.end_cancel()
        ticket.reason("ship")
        await ticket.call(
            "ship",
            {"order": ticket.field("ticket.key"), "service": ticket.field("shipment.service")},
            handles=["error"],
        )
        if ticket.last_call.result == "error":
            # The order has changed at the warehouse since it was looked up.
            await ticket.require("end-cancelled-before-shipping")
        await ticket.require("mark-shipped", {"tracking": ticket.result("ship", "tracking")})
    # The order is left as it is at the warehouse.
    except CallFailed:
        ticket.begin_failure()
        await ticket.require(
            "end-interrupted", {"call": ticket.last_call.operation, "error": ticket.last_call.code}
        )
