"""The handler of expense:SENT_BACK.

Generated from blocks: change the workspace, not this file.
"""

# ruff: noqa: RUF100, SIM102

from handlers.runtime import LongPass, ops


async def handle(ticket: LongPass) -> None:
    ticket.reason("wait_for_changes")
    if ticket.field("claim.email") != "":
        if ticket.begin_once("tell"):
            ticket.send(
                "tell",
                {
                    "to": ticket.field("claim.email"),
                    "subject": ops.join("Sent back: ", ticket.field("claim.title")),
                    "body": ops.join(
                        "Change or withdraw your claim at ",
                        ticket.task_link(),
                        " The reason: ",
                        ticket.field("claim.remark"),
                    ),
                },
            )
            ticket.end_once()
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
