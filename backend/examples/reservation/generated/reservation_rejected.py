"""The handler of reservation:REJECTED.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


async def handle(ticket: LongPass) -> None:
    ticket.reason("release_stock_reserved_late")
    # The customer has been told no, so a late reply never revives the order. Its stock must go
    # back.
    if ticket.take("StockReserved"):
        await ticket.require("release-stock")
