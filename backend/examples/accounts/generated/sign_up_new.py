"""The handler of sign_up:NEW.

Generated from blocks: change the workspace, not this file.
"""

# ruff: noqa: E501, RUF100

from handlers.runtime import LongPass


# The page never says who has an account. Only the mailbox learns it.
async def handle(ticket: LongPass) -> None:
    if ticket.field("signup.address_taken"):
        ticket.reason("address_has_an_account")
        ticket.send(
            "already-registered",
            {
                "to": ticket.field("signup.email"),
                "subject": "You have an account already",
                "body": "Somebody tried to sign up with this address. If it was you, log in instead. Nothing has changed.",
            },
        )
        await ticket.require("remove-address-taken")
    ticket.reason("ask_to_confirm")
    await ticket.require("send-link")
