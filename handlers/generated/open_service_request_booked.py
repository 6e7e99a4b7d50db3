"""The handler of service_request:BOOKED.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import Pass, ops


async def handle(ticket: Pass) -> None:
    lifetime = ticket.setting("SERVICE_REQUEST_BOOKING_LIFETIME_SECONDS")
    expires_at = ops.date_plus(ticket.date("order.search_started_at"), lifetime)
    rounds_spent = ticket.field("order.rounds_used") >= ticket.setting("SERVICE_REQUEST_MAX_ROUNDS")
    if rounds_spent or ticket.is_due(expires_at):
        ticket.reason("expire_booking")
        await ticket.attempt("expire-booking")
        # It is on hold. Lifting the hold wakes it.
        ticket.defer(ticket.setting("SERVICE_REQUEST_CLOSE_RECHECK_SECONDS"))
    else:
        ticket.reason("offer_to_providers")
        await ticket.attempt("open-offer-round")
        # Refused. A new provider, an active service or a lifted hold wakes it.
        ticket.defer_until(expires_at)
