"""The handler of sign_up:UNCONFIRMED.

Generated from blocks: change the workspace, not this file.
"""

from handlers.runtime import LongPass


# The link has been mailed. No account exists until it is used.
async def handle(ticket: LongPass) -> None:
    # Whoever confirms an address first wakes the others who wait for it.
    if ticket.field("signup.address_taken"):
        ticket.reason("another_confirmed_first")
        await ticket.require("remove-address-taken")
    if ticket.take("delivery.refused"):
        ticket.reason("mail_server_refused_the_address")
        await ticket.require("remove-bounced")
    ticket.reason("wait_for_confirmation")
    ticket.wait_for(
        "confirmed",
        "bounced",
        deadline=ticket.entered_plus(ticket.setting("ACCOUNTS_CONFIRM_SECONDS")),
    )
    if ticket.arrived == "confirmed":
        ticket.reason("confirmed")
        await ticket.attempt("create-account")
        # Only a refusal gets here.
        ticket.reason("another_confirmed_first")
        await ticket.require("remove-address-taken")
    elif ticket.arrived == "bounced":
        ticket.reason("mail_bounced")
        await ticket.require("remove-bounced")
    elif ticket.arrived == "":
        ticket.reason("not_confirmed_in_time")
        await ticket.require("remove-expired")
