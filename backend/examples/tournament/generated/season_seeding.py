"""The handler of season:SEEDING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


# The seeds decide who meets whom in a melee, and break ties.
async def handle(ticket: LongPass) -> None:
    if ticket.begin_cancel():
        await ticket.require("end-cancelled")
        ticket.end_cancel()
    ticket.reason("seed_entrants")
    await ticket.require("seed")
