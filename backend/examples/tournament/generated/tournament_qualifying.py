"""The handler of tournament:QUALIFYING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


# Entry stays open until both qualifying leagues have ended.
async def handle(ticket: LongPass) -> None:
    if ticket.begin_cancel():
        await ticket.require("end-cancelled")
        ticket.end_cancel()
    if ticket.begin_once("start qualifying"):
        ticket.spawn(
            "league", "qualifying one-on-one", {"stage": "qualifying", "format": "one-on-one"}
        )
        ticket.spawn("league", "qualifying melee", {"stage": "qualifying", "format": "melee"})
        ticket.end_once()
    ticket.reason("wait_for_qualifying")
    ticket.wait_for_children()
    ticket.reason("start_finals")
    ticket.spawn("league", "final one-on-one", {"stage": "final", "format": "one-on-one"})
    ticket.spawn("league", "final melee", {"stage": "final", "format": "melee"})
    await ticket.require("close-entry")
