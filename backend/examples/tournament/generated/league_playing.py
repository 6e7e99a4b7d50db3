"""The handler of league:PLAYING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass, ops


# Runs the seasons one after another.
async def handle(ticket: LongPass) -> None:
    if ticket.begin_cancel():
        await ticket.require("end-cancelled")
        ticket.end_cancel()
    ticket.reason("wait_for_season")
    for number in ops.count(1, ticket.field("league.seasons"), 1):
        ticket.spawn("season", number, {"number": number})
        # With the key, a later pass walks past the seasons that have ended.
        ticket.wait_for_children(key=number)
    ticket.reason("all_seasons_played")
    await ticket.require("finish")
