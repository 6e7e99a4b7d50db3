"""The handler of season:PLAYING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


# Ranks the entrants when all the battles have ended.
async def handle(ticket: LongPass) -> None:
    if ticket.begin_cancel():
        await ticket.require("end-cancelled")
        ticket.end_cancel()
    ticket.reason("wait_for_battles")
    ticket.wait_for_children()
    ticket.reason("rank_entrants")
    await ticket.require("rank")
