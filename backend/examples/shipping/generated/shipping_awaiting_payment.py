"""The handler of shipping:AWAITING_PAYMENT.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import CallFailed, LongPass, ops


# Remind, wait and look again, three times at most.
async def handle(ticket: LongPass) -> None:
    try:
        # The warehouse has the order, so it must be cancelled there too.
        if ticket.begin_cancel():
            ticket.reason("shop_cancelled")
            await ticket.require("start-cancelling")
            ticket.end_cancel()
        # Every wake starts from the top. The keys let it skip the rounds that are done.
        for reminder in range(1, 4):
            ticket.reason("remind_and_wait")
            await ticket.call(
                "remind",
                {"order": ticket.field("ticket.key"), "number": reminder},
                key=reminder,
                handles=["error"],
            )
            if ticket.last_call.result == "error":
                await ticket.require("end-no-contact")
            # The wait starts when the reminder has gone.
            ticket.wait_until(
                ticket.first_value(
                    "next look",
                    ops.date_plus(ticket.now, ticket.setting("SHIPPING_PAYMENT_WAIT_SECONDS")),
                    key=reminder,
                )
            )
            ticket.reason("look_again")
            await ticket.call("look-up", {"order": ticket.field("ticket.key")}, key=reminder)
            if ticket.result("look-up", "state") == "paid":
                await ticket.require(
                    "mark-paid",
                    {
                        "member": ticket.result("look-up", "member"),
                        "cents": ticket.result("look-up", "cents"),
                    },
                )
            elif ticket.result("look-up", "state") == "cancelled":
                await ticket.require("end-already-cancelled")
            elif ticket.result("look-up", "state") != "received":
                # It is shipped or delivered.
                await ticket.require("end-already-shipped")
        await ticket.require("mark-overdue")
    # The order is left as it is at the warehouse.
    except CallFailed:
        ticket.begin_failure()
        await ticket.require(
            "end-interrupted", {"call": ticket.last_call.operation, "error": ticket.last_call.code}
        )
