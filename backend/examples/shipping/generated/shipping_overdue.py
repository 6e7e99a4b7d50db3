"""The handler of shipping:OVERDUE.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import CallFailed, LongPass


# No reminder brought a payment.
async def handle(ticket: LongPass) -> None:
    try:
        # The warehouse has the order, so it must be cancelled there too.
        if ticket.begin_cancel():
            ticket.reason("shop_cancelled")
            await ticket.require("start-cancelling")
            ticket.end_cancel()
        ticket.reason("cancel_unpaid")
        await ticket.call("cancel-order", {"order": ticket.field("ticket.key")}, handles=["error"])
        if ticket.last_call.result == "error":
            # The order has moved on at the warehouse, and stays as it is.
            ticket.reason("refusal_accepted")
        await ticket.require("end-unpaid")
    # The order is left as it is at the warehouse.
    except CallFailed:
        ticket.begin_failure()
        await ticket.require(
            "end-interrupted", {"call": ticket.last_call.operation, "error": ticket.last_call.code}
        )
