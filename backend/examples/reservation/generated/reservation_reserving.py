"""The handler of reservation:RESERVING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass, ops


async def handle(ticket: LongPass) -> None:
    ticket.reason("reserve_stock")
    # Usher retries the command while the warehouse is down, even past the deadline.
    if ticket.begin_once("ask"):
        ticket.send(
            "ReserveStock",
            {
                "item": ticket.field("reservation.item"),
                "quantity": ticket.field("reservation.quantity"),
            },
        )
        ticket.end_once()
    # A reply that Usher has accepted beats the deadline. One that comes after the rejection goes to
    # the handler of REJECTED.
    ticket.wait_for(
        "StockReserved",
        "StockRefused",
        deadline=ticket.entered_plus(ticket.setting("RESERVATION_TIMEOUT_SECONDS")),
    )
    if ticket.arrived == "StockReserved":
        await ticket.require("confirm")
    elif ticket.arrived == "StockRefused":
        await ticket.require("reject", {"reason": ticket.payload("StockRefused", "reason")})
    elif ticket.arrived == "":
        await ticket.require(
            "reject",
            {
                "reason": ops.join(
                    "The warehouse did not answer in ",
                    ticket.setting("RESERVATION_TIMEOUT_SECONDS"),
                    " seconds.",
                ),
            },
        )
