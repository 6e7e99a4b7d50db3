"""What the pages, the bounce webhook and the rest of an application do to accounts."""

from contextlib import suppress

from django.contrib.auth.hashers import make_password

from backend.examples.accounts import ticket_types
from backend.examples.accounts.models import Account, EmailChange, Notice, SignUp
from backend.examples.accounts.ticket_types import NEW, UNCONFIRMED
from tickets import Stale
from tickets.engine import act, create, send_event


def sign_up(nickname: str, email: str, password: str) -> SignUp:
    row = SignUp(nickname=nickname, email=email, password=make_password(password))
    create(ticket_types.sign_up, row, by="visitor")
    return row


def change_email(account: Account, email: str) -> EmailChange:
    """The latest request replaces any other."""
    row = EmailChange(account=account, email=email)
    create(ticket_types.email_change, row, by=_actor(account))
    # Afterwards, so that held mail stays held, and of two requests at once one sees both.
    withdraw_changes(account, "A later request replaced it.", keep=1)
    return row


def withdraw_changes(account: Account, reason: str, keep: int = 0) -> None:
    for row in account.changes.filter(ticket__status=UNCONFIRMED).order_by("-pk")[keep:]:
        with suppress(Stale):
            act(row.ticket_id, "withdraw", by=_actor(account), arguments={"reason": reason})


def notify(account: Account, subject: str, body: str) -> Notice:
    """Mail the account, once its address is settled."""
    row = Notice(account=account, subject=subject, body=body)
    row.full_clean(exclude=["ticket"])
    create(ticket_types.notice, row, by="application")
    return row


def report_bounce(email: str, id: str, by: object) -> int:
    """Tell each ticket that waits for this address. Returns how many there are."""
    waiting = [
        ticket
        for model in (SignUp, EmailChange)
        for ticket in model.objects.filter(email=email, ticket__status=UNCONFIRMED).values_list(
            "ticket", flat=True
        )
    ]
    for ticket in waiting:
        send_event(ticket, "bounced", id=id, by=by)
    return len(waiting)


def latest_open_sign_up(email: str) -> SignUp | None:
    return SignUp.objects.filter(email=email, ticket__status__in=(NEW, UNCONFIRMED)).last()


def _actor(account: Account) -> str:
    return f"account:{account.pk}"
