"""The handler of schedule:ACTIVE.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import Pass


async def handle(ticket: Pass) -> None:
    next_at = ticket.date("schedule.next_at")
    if not ticket.is_due(next_at):
        ticket.reason("wait_for_next_time")
        ticket.defer_until(next_at)
    if ticket.field("schedule.running") > 0:
        if ticket.field("schedule.overlap") == "wait":
            ticket.reason("wait_for_earlier_run")
            # The end of a child wakes it.
            ticket.defer(1 * 3600)
        if ticket.field("schedule.overlap") == "skip":
            ticket.reason("skip_overlapping_run")
            await ticket.require("skip")
            ticket.defer(0)
    ticket.reason("start_run")
    await ticket.require("fire")
    # The next pass reads the next time.
    ticket.defer(0)
