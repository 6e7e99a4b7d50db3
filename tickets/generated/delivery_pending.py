"""The handler of delivery:PENDING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


async def handle(ticket: LongPass) -> None:
    if ticket.field("delivery.held"):
        ticket.reason("wait_for_an_earlier_delivery")
        ticket.defer(ticket.setting("USHER_DELIVERY_RECHECK_SECONDS"))
    ticket.reason("send")
    await ticket.call("usher.deliver", handles=["error", "failed"])
    if ticket.last_call.result == "ok":
        await ticket.require("mark-delivered")
    elif ticket.last_call.result == "error":
        await ticket.require("mark-refused", {"error": ticket.last_call.code})
    elif ticket.last_call.result == "failed":
        await ticket.require("mark-dead", {"error": ticket.last_call.code})
