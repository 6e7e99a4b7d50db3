"""The handler of service_request:DECLINED.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import Pass


async def handle(ticket: Pass) -> None:
    ticket.reason("return_to_booked")
    # The return comes first, even past the closing date. Only a refusal goes on.
    await ticket.attempt("return-declined-to-booked")
    close_at = ticket.entered_plus(ticket.setting("SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS"))
    if ticket.is_due(close_at):
        # A refusal, such as a hold, is an error.
        await ticket.require("close-declined")
    else:
        ticket.defer(ticket.setting("SERVICE_REQUEST_DECLINED_RECHECK_SECONDS"))
