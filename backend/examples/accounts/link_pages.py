"""What a link's page says, where the example knows more than that its button was pressed.

Only someone who was sent the link sees these, so they may tell that its address has an account.
"""

from backend.examples.accounts.models import EmailChange, SignUp
from backend.examples.accounts.ticket_types import CONFIRMED, UNCONFIRMED, email_change, sign_up
from tickets.links import link_page
from tickets.models import Event

NOT_NEEDED = "This link is no longer needed"
CONTESTED = (
    "Not settled yet",
    "Another request for this address has been confirmed too, and only one can have it."
    " Open this link again in a moment, to see which.",
)


@link_page(sign_up)
def sign_up_page(row: SignUp, state: str) -> tuple[str, str] | None:
    if row.ticket.status == CONFIRMED:
        return "Already confirmed", "Your account has been created."
    if row.address_taken:  # type: ignore[attr-defined]
        return NOT_NEEDED, (
            "This address has an account, which came from another request. Log in with that"
            " account's password: the nickname and password of this sign-up were not used."
        )
    if row.ticket.outcome == "address_taken":
        return NOT_NEEDED, "Another request got this address first, so this one made no account."
    return CONTESTED if _is_contested(row, state) else None


@link_page(email_change)
def email_change_page(row: EmailChange, state: str) -> tuple[str, str] | None:
    has_it = row.account.email == row.email
    if row.ticket.status == CONFIRMED:
        since = "" if has_it else " It has been changed again since."
        return "Already confirmed", f"Your account was given this address.{since}"
    if has_it:
        return NOT_NEEDED, "Your account has this address, through another request."
    if row.address_taken or row.ticket.outcome == "address_taken":  # type: ignore[attr-defined]
        return NOT_NEEDED, "Another account got this address, so this change was not made."
    return CONTESTED if _is_contested(row, state) else None


def _is_contested(row: SignUp | EmailChange, state: str) -> bool:
    if state not in ("done", "waiting"):
        return False
    pressed = Event.objects.filter(name="confirmed", used_at=None, ticket__status=UNCONFIRMED)
    return any(
        pressed.filter(ticket__in=rivals.filter(email=row.email).values("ticket"))
        .exclude(ticket=row.ticket)
        .exists()
        for rivals in (SignUp.objects, EmailChange.objects)
    )
