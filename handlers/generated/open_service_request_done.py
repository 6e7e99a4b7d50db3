"""The handler of service_request:DONE.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import Pass


async def handle(ticket: Pass) -> None:
    ticket.reason("close_when_paid")
    await ticket.attempt("close-done")
    # Unpaid or on hold. A payment or a lifted hold wakes it.
    ticket.defer(ticket.setting("SERVICE_REQUEST_CLOSE_RECHECK_SECONDS"))
