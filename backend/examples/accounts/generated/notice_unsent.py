"""The handler of notice:UNSENT.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


# Mail goes only to an address that is settled.
async def handle(ticket: LongPass) -> None:
    if ticket.field("notice.held"):
        ticket.reason("held_until_the_address_is_settled")
        # The end of the change wakes it.
        ticket.defer(ticket.setting("ACCOUNTS_HELD_RECHECK_SECONDS"))
    ticket.reason("send")
    ticket.send(
        "notice",
        {
            "to": ticket.field("notice.to"),
            "subject": ticket.field("notice.subject"),
            "body": ticket.field("notice.body"),
        },
    )
    await ticket.require("mark-sent")
