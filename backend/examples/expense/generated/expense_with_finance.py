"""The handler of expense:WITH_FINANCE.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


async def handle(ticket: LongPass) -> None:
    ticket.reason("wait_for_countersignature")
    ticket.set_due(
        ticket.working_after(
            ticket.setting("EXPENSE_REMIND_DAYS"),
            "days",
            ticket.date("ticket.status_entered_at"),
            "office",
        )
    )
    ticket.remind(
        ticket.working_after(
            ticket.setting("EXPENSE_REMIND_DAYS"),
            "days",
            ticket.date("ticket.status_entered_at"),
            "office",
        )
    )
    ticket.wait_for_people()
