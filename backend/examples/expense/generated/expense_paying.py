"""The handler of expense:PAYING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


async def handle(ticket: LongPass) -> None:
    ticket.reason("pay")
    # Each repeat has the same key, also once staff take it on, so the bank pays once.
    await ticket.call(
        "pay",
        {"claimant": ticket.field("claim.claimant"), "total": ticket.money("claim.total")},
        handles=["failed"],
    )
    if ticket.last_call.result == "ok":
        await ticket.require("mark-paid")
    elif ticket.last_call.result == "failed":
        await ticket.require("mark-failed", {"error": ticket.last_call.code})
