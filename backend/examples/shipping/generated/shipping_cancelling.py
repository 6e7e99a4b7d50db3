"""The handler of shipping:CANCELLING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


# The shop has cancelled an order that was last seen received or paid.
async def handle(ticket: LongPass) -> None:
    ticket.reason("cancel_for_shop")
    await ticket.call(
        "cancel-order", {"order": ticket.field("ticket.key")}, handles=["error", "failed"]
    )
    if ticket.last_call.result == "ok":
        await ticket.require("end-cancelled")
    elif ticket.last_call.result == "error":
        # It was shipped meanwhile.
        await ticket.require("end-cancelled-after-shipping-refused")
    elif ticket.last_call.result == "failed":
        await ticket.require(
            "end-cancel-failed",
            {"call": ticket.last_call.operation, "error": ticket.last_call.code},
        )
