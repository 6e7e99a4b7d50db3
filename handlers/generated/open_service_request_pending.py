"""The handler of service_request:PENDING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import Pass


async def handle(ticket: Pass) -> None:
    deadline = ticket.date("order.round_deadline")
    if ticket.field("order.open_offers") == 0 or ticket.is_due(deadline):
        ticket.reason("end_offer_round")
        await ticket.require("expire-offer-round")
    else:
        ticket.reason("wait_for_providers")
        # An offer turned down wakes it.
        ticket.defer_until(deadline)
