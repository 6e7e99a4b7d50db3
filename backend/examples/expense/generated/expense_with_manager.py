"""The handler of expense:WITH_MANAGER.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


async def handle(ticket: LongPass) -> None:
    ticket.reason("wait_for_approval")
    if ticket.field("claim.manager") != "":
        ticket.assign(ticket.field("claim.manager"))
    # The claimant has no manager, or none who may approve this claim.
    if ticket.assignee("name") == "":
        ticket.offer("Directors")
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
    ticket.escalate(
        ticket.working_after(
            ticket.setting("EXPENSE_ESCALATE_DAYS"),
            "days",
            ticket.date("ticket.status_entered_at"),
            "office",
        ),
        group="Directors",
    )
    ticket.wait_for_people()
