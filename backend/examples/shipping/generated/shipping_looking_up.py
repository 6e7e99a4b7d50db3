"""The handler of shipping:LOOKING_UP.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import CallFailed, LongPass


# The warehouse owns the order's state. The ticket's key is the order's id.
async def handle(ticket: LongPass) -> None:
    try:
        # No look-up has succeeded, so the warehouse is not told.
        if ticket.begin_cancel():
            ticket.reason("shop_cancelled")
            await ticket.require("end-cancelled")
            ticket.end_cancel()
        ticket.reason("look_up")
        await ticket.call("look-up", {"order": ticket.field("ticket.key")})
        if ticket.result("look-up", "state") == "received":
            await ticket.require("await-payment")
        elif ticket.result("look-up", "state") == "paid":
            await ticket.require(
                "mark-paid",
                {
                    "member": ticket.result("look-up", "member"),
                    "cents": ticket.result("look-up", "cents"),
                },
            )
        elif ticket.result("look-up", "state") == "cancelled":
            await ticket.require("end-already-cancelled")
        else:
            # It is shipped or delivered.
            await ticket.require("end-already-shipped")
    # The order is left as it is at the warehouse.
    except CallFailed:
        ticket.begin_failure()
        await ticket.require(
            "end-interrupted", {"call": ticket.last_call.operation, "error": ticket.last_call.code}
        )
