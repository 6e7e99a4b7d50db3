"""The handler of reservation:RELEASING_STOCK.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


async def handle(ticket: LongPass) -> None:
    ticket.reason("release_stock")
    if ticket.begin_once("ask"):
        ticket.send("ReleaseStock")
        ticket.end_once()
    if ticket.wait_for(
        "StockReleased",
        deadline=ticket.entered_plus(ticket.setting("RESERVATION_ASK_AGAIN_SECONDS")),
    ):
        await ticket.require("mark-released")
    else:
        # Entering this status again sends the command again.
        await ticket.require("release-stock")
