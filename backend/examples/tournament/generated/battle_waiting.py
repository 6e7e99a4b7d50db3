"""The handler of battle:WAITING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


# Waits for the result. With none in time, nobody scores.
async def handle(ticket: LongPass) -> None:
    if ticket.begin_cancel():
        await ticket.require("end-cancelled")
        ticket.end_cancel()
    refused = ticket.recall("refused results", default=0)
    ticket.reason("wait_for_result")
    if ticket.wait_for(
        "result", key=refused, deadline=ticket.entered_plus(ticket.setting("BATTLE_RESULT_SECONDS"))
    ):
        ticket.reason("record_winner")
        await ticket.attempt("record-winner", {"winner": ticket.payload("result", "winner")})
        # It named somebody who did not fight. The count is the wait's key, so the next pass waits
        # for another result.
        ticket.remember("refused results", refused + 1)
        ticket.defer(0)
    else:
        ticket.reason("no_result_in_time")
        await ticket.require("abandon")
