"""The handler of expense:REJECTING.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass, ops


async def handle(ticket: LongPass) -> None:
    ticket.reason("tell_the_claimant")
    if ticket.field("claim.email") != "":
        ticket.send(
            "tell",
            {
                "to": ticket.field("claim.email"),
                "subject": ops.join("Rejected: ", ticket.field("claim.title")),
                "body": ops.join(
                    "Your claim will not be paid. The reason: ", ticket.field("claim.remark")
                ),
            },
        )
    await ticket.require("mark-rejected")
