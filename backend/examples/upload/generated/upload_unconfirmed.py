"""The handler of upload:UNCONFIRMED.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


# The page shows what was found, and asks.
async def handle(ticket: LongPass) -> None:
    ticket.reason("wait_for_the_uploader")
    ticket.wait_for("confirmed", "declined", deadline=ticket.date("upload.confirm_by"))
    if ticket.arrived == "confirmed":
        ticket.reason("confirmed")
        await ticket.attempt("register")
        # Only a refusal gets here.
        await ticket.require("reject", {"problem": "already_registered"})
    elif ticket.arrived == "declined":
        ticket.reason("declined")
        await ticket.require("discard")
    elif ticket.arrived == "":
        ticket.reason("not_confirmed_in_time")
        await ticket.require("expire")
