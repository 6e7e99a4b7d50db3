"""The handler of league:SCHEDULED.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


# A final starts at once.
async def handle(ticket: LongPass) -> None:
    if ticket.begin_cancel():
        await ticket.require("end-cancelled")
        ticket.end_cancel()
    if ticket.field("league.stage") == "qualifying":
        ticket.reason("wait_for_start_date")
        ticket.wait_until(ticket.date("league.starts_at"))
    ticket.reason("start_league")
    await ticket.require("start")
