"""The handler of expense:APPROVED.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import Pass


async def handle(ticket: Pass) -> None:
    ticket.reason("route_by_amount")
    if ticket.field("claim.euros") > ticket.setting("EXPENSE_LARGE_EUROS"):
        await ticket.require("ask-finance")
    else:
        await ticket.require("start-paying")
