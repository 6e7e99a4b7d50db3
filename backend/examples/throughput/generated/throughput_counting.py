"""The handler of throughput_report:COUNTING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass, ops


# Totals the tickets that finished in the period.
async def handle(ticket: LongPass) -> None:
    ticket.reason("let_period_settle")
    # A ticket that finished just before the end may not have committed yet.
    ticket.wait_until(
        ops.date_plus(ticket.date("report.period_end"), ticket.setting("THROUGHPUT_SETTLE_SECONDS"))
    )
    ticket.reason("store_total")
    await ticket.require("store-total")
