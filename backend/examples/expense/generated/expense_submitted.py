"""The handler of expense:SUBMITTED.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import Pass


async def handle(ticket: Pass) -> None:
    ticket.reason("route_by_amount")
    # A claim that was changed comes here again, so its new amount counts.
    if ticket.field("claim.euros") <= ticket.setting("EXPENSE_SMALL_EUROS"):
        await ticket.require("approve-by-rule")
    else:
        await ticket.require("ask-manager")
