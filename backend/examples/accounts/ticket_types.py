from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Exists, F, OuterRef
from django.urls import reverse

from backend.examples.accounts.models import Account, EmailChange, Notice, SignUp
from tickets import Call, Event, Field, Message, Refused, Setting, Status, TicketType
from tickets.deliveries import deliver
from tickets.engine import wake
from tickets.links import confirmation_link

NEW, UNCONFIRMED, CONFIRMED = "NEW", "UNCONFIRMED", "CONFIRMED"
REMOVED, CANCELLED, UNSENT, SENT = "REMOVED", "CANCELLED", "UNSENT", "SENT"

CONFIRM_WITHIN = Setting("ACCOUNTS_CONFIRM_SECONDS", 7 * 86400, "How long a link works.")
RECHECK = Setting(
    "ACCOUNTS_HELD_RECHECK_SECONDS", 86400, "How long held mail waits, unless it is woken."
)

TAKEN = Field("address_taken", "boolean", "An account has this address.")
EVENTS = [
    Event("confirmed", statuses=(UNCONFIRMED,), help="The link's button was pressed."),
    Event("bounced", statuses=(UNCONFIRMED,), help="The mail came back."),
    Event("delivery.refused", statuses=(UNCONFIRMED,), help="The server refused the address."),
]
GIVING_UP = {
    "expired": "Nobody confirmed it in time.",
    "bounced": "Mail does not reach the address.",
    "address_taken": "An account has the address already.",
}
_taken = Exists(Account.objects.filter(email=OuterRef("email")))


def _mail(name: str, *, secret: bool = False) -> Message:
    fields = (Field("to"), Field("subject"), Field("body", secret=secret))
    return Message(name, "mail", fields, kind="mail")


LINK_MAIL = _mail("confirm-address", secret=True)  # Whoever reads the link can confirm.

sign_up = TicketType(
    "sign_up",
    label="Sign-up",
    statuses=[
        Status(NEW, "No mail has been written yet.", handled=True),
        Status(UNCONFIRMED, "It waits for the link in its mail to be used.", handled=True),
        Status(CONFIRMED, "The account exists.", final=True),
        Status(REMOVED, "No account was made, and its password is erased.", final=True),
    ],
    subjects=SignUp.objects.annotate(address_taken=_taken),
    forecast=True,
    context=[Field("email", help="The address to confirm."), TAKEN],
    settings=[CONFIRM_WITHIN],
    events=EVENTS,
    messages=[LINK_MAIL, _mail("already-registered")],
    create_permission=None,
)

email_change = TicketType(
    "email_change",
    statuses=[
        Status(UNCONFIRMED, "The old address stays, and other mail is held.", handled=True),
        Status(CONFIRMED, "The account has the new address.", final=True),
        Status(CANCELLED, "The account keeps its address.", final=True),
    ],
    subjects=EmailChange.objects.select_related("account").annotate(address_taken=_taken),
    forecast=True,
    context=[TAKEN],
    settings=[CONFIRM_WITHIN],
    events=EVENTS,
    messages=[LINK_MAIL],
    create_permission=None,
)

_changing = EmailChange.objects.filter(account=OuterRef("account"), ticket__status=UNCONFIRMED)
notice = TicketType(
    "notice",
    statuses=[
        Status(UNSENT, "It is held while its account's address is changing.", handled=True),
        Status(SENT, "It has been handed to a delivery.", final=True),
    ],
    subjects=Notice.objects.annotate(to=F("account__email"), held=Exists(_changing)),
    forecast=True,
    context=[
        Field("to", help="The account's address now."),
        Field("subject"),
        Field("body"),
        Field("held", "boolean", "A change of the account's address is not settled."),
    ],
    settings=[RECHECK],
    messages=[_mail("notice")],
    create_permission=None,
)
notice.move(
    "mark-sent",
    help="Its mail is on its way.",
    capability="notice.send",
    source=UNSENT,
    target=SENT,
    outcome="sent",
)


@sign_up.action("send-link", capability="sign_up.send_link", source=NEW, target=UNCONFIRMED)
def send_sign_up_link(row: SignUp, call: Call) -> None:
    """Mail the confirmation link."""
    _send_link(call, row.email, call.now, f"Create the account “{row.nickname}” for {row.email}?")


@sign_up.action(
    "create-account",
    capability="sign_up.settle",
    source=UNCONFIRMED,
    target=CONFIRMED,
    refusals=["address_taken"],
    outcome="confirmed",
)
def create_account(row: SignUp, call: Call) -> None:
    """Make the account, which can then log in."""
    with _claiming(row.email):
        Account.objects.create(nickname=row.nickname, email=row.email, password=row.password)
    row.password = ""


@email_change.action("send-link", capability="email_change.send_link", source=UNCONFIRMED)
def send_change_link(row: EmailChange, call: Call) -> None:
    """Mail the confirmation link to the new address."""
    question = f"Use {row.email} for the account “{row.account.nickname}”?"
    _send_link(call, row.email, call.ticket.status_entered_at, question)


@email_change.action(
    "change-address",
    capability="email_change.settle",
    source=UNCONFIRMED,
    target=CONFIRMED,
    refusals=["address_taken"],
    outcome="confirmed",
)
def change_address(row: EmailChange, call: Call) -> None:
    """Give the account its new address."""
    with _claiming(row.email):
        Account.objects.filter(pk=row.account_id).update(email=row.email)
    _release_mail(row)


@email_change.action(
    "withdraw",
    permission="tickets.cancel_ticket",
    source=UNCONFIRMED,
    target=CANCELLED,
    arguments=[Field("reason", optional=True)],
    outcome="withdrawn",
)
def withdraw(row: EmailChange, call: Call) -> None:
    """Keep the old address, and send the mail that was held."""
    _release_mail(row)


def _declare_giving_up(outcome: str, why: str) -> None:
    def remove(row: SignUp, call: Call) -> None:
        row.nickname = row.password = ""

    def cancel(row: EmailChange, call: Call) -> None:
        _release_mail(row)

    remove.__doc__ = cancel.__doc__ = why
    name = outcome.replace("_", "-")
    common: dict[str, Any] = {"source": UNCONFIRMED, "outcome": outcome}
    email_change.action(
        f"cancel-{name}", capability="email_change.settle", target=CANCELLED, **common
    )(cancel)
    if outcome == "address_taken":
        common["source"] = (NEW, UNCONFIRMED)
    sign_up.action(f"remove-{name}", capability="sign_up.settle", target=REMOVED, **common)(remove)


for _outcome, _why in GIVING_UP.items():
    _declare_giving_up(_outcome, _why)


def _send_link(call: Call, to: str, since: datetime, question: str) -> None:
    expires = since + timedelta(seconds=call.setting(CONFIRM_WITHIN.name))
    link = confirmation_link(
        call.ticket, "confirmed", expires=expires, question=question, then=reverse("accounts:home")
    )
    body = (
        f"{question}\n\nTo confirm, open this link before {expires:%d %B %Y, %H:%M %Z}:\n\n"
        f"{link}\n\nIf you did not ask for this, do nothing."
    )
    deliver(call.ticket, LINK_MAIL.name, to=to, subject="Confirm your address", body=body)


@contextmanager
def _claiming(address: str) -> Iterator[None]:
    """The unique index decides who gets an address. Others who wait for it then look again."""
    try:
        with transaction.atomic():
            yield
    except IntegrityError:
        raise Refused("address_taken") from None
    for rivals in (sign_up, email_change):
        wake(rivals, None, statuses=[UNCONFIRMED], email=address)


def _release_mail(row: EmailChange) -> None:
    wake(notice, None, statuses=[UNSENT], account=row.account_id)
