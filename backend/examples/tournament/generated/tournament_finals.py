"""The handler of tournament:FINALS.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


# Totals the results when both finals have ended.
async def handle(ticket: LongPass) -> None:
    if ticket.begin_cancel():
        await ticket.require("end-cancelled")
        ticket.end_cancel()
    ticket.reason("wait_for_finals")
    ticket.wait_for_children()
    ticket.reason("total_results")
    await ticket.require("total")
