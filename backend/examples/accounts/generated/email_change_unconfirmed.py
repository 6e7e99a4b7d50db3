"""The handler of email_change:UNCONFIRMED.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


# Every way out of this status releases the account's held mail.
async def handle(ticket: LongPass) -> None:
    if ticket.begin_once("link"):
        await ticket.require("send-link")
        ticket.end_once()
    # Whoever confirms an address first wakes the others who wait for it.
    if ticket.field("emailchange.address_taken"):
        ticket.reason("another_confirmed_first")
        await ticket.require("cancel-address-taken")
    if ticket.take("delivery.refused"):
        ticket.reason("mail_server_refused_the_address")
        await ticket.require("cancel-bounced")
    ticket.reason("wait_for_confirmation")
    ticket.wait_for(
        "confirmed",
        "bounced",
        deadline=ticket.entered_plus(ticket.setting("ACCOUNTS_CONFIRM_SECONDS")),
    )
    if ticket.arrived == "confirmed":
        ticket.reason("confirmed")
        await ticket.attempt("change-address")
        # Only a refusal gets here.
        ticket.reason("another_confirmed_first")
        await ticket.require("cancel-address-taken")
    elif ticket.arrived == "bounced":
        ticket.reason("mail_bounced")
        await ticket.require("cancel-bounced")
    elif ticket.arrived == "":
        ticket.reason("not_confirmed_in_time")
        await ticket.require("cancel-expired")
