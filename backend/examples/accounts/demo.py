"""People sign up and change their addresses, through the pages and a real mail server."""

from collections.abc import Callable

from backend.dev.client import Seen
from backend.dev.demos.story import Demo, GaveUp, Stage, Story
from backend.examples.accounts.mail_server import BOUNCING, Mail, MailServer
from backend.examples.visitor import Page, Visitor

HOME = "/examples/accounts/"
PASSWORD = "correct horse battery"
CONFIRM_SECONDS = 8


def _sign_up(stage: Stage[MailServer], email: str) -> int:
    visitor, nickname = Visitor(stage.api), email.partition("@")[0]
    visitor.submit(f"{HOME}sign-up/", nickname=nickname, email=email, password=PASSWORD)
    return visitor.latest("sign_up")


def _log_in(visitor: Visitor, email: str) -> Page:
    return visitor.submit(f"{HOME}log-in/", email=email, password=PASSWORD)


def _mail(stage: Stage[MailServer], to: str, subject: str) -> Mail:
    def find() -> Mail | None:
        return next((m for m in stage.stand_in.mails if (m.to, m.subject) == (to, subject)), None)

    mail = stage.wait_for(f"a mail to {to}", find)
    stage.say(f"{to} reads the mail '{subject}'.")
    return mail


def _link(stage: Stage[MailServer], to: str) -> str:
    words = _mail(stage, to, "Confirm your address").body.split()
    return next(word for word in words if word.startswith("http"))


def _expect(stage: Stage[MailServer], doing: str, page: Page, wanted: str) -> None:
    shown = page.error or page.title
    stage.say(f"{doing}: '{shown}'")
    if not shown.startswith(wanted):
        raise GaveUp(f"the page should say '{wanted}'")


def confirms(stage: Stage[MailServer]) -> int:
    stage.stand_in.quiet = True
    _sign_up(stage, "grace@example.org")  # Her time runs while the other stories are told.
    ada, ticket = Visitor(stage.api), _sign_up(stage, "Ada@Example.org")
    link = _link(stage, "ada@example.org")
    _expect(stage, "A mail scanner opens the link", ada.open(link), "Please confirm")
    _expect(stage, "Ada presses its button", ada.submit(link), "Confirmed")
    stage.wait_for_status(ticket, "CONFIRMED")
    _expect(stage, "She uses it again", ada.submit(link), "Already confirmed")
    _expect(stage, "She logs in", _log_in(ada, "ada@example.org"), "Hello, Ada")
    return ticket


def signs_up_again(stage: Stage[MailServer]) -> int:
    ticket = _sign_up(stage, "ADA@example.org")
    _mail(stage, "ada@example.org", "You have an account already")
    return ticket


def changes_address(stage: Stage[MailServer]) -> int:
    ada = Visitor(stage.api)
    _log_in(ada, "ada@example.org")
    ada.submit(HOME, email="ada@example.net", password=PASSWORD)
    ada.submit(HOME, to="greeting/")
    greeting = ada.latest("notice")
    stage.wait_for("the greeting's pass", lambda: stage.api.see(greeting).passes)
    stage.say(f"A greeting for her is held: it is {stage.api.statuses(greeting)[-1]}.")
    _expect(stage, "She confirms", ada.submit(_link(stage, "ada@example.net")), "Confirmed")
    _mail(stage, "ada@example.net", "Greetings")
    return ada.latest("email_change")


def never_confirms(stage: Stage[MailServer]) -> int:
    ticket = int(stage.api.results("tickets/?type=sign_up")[-1]["id"])
    grace, link = Visitor(stage.api), _link(stage, "grace@example.org")
    stage.wait_for_status(ticket, "REMOVED")
    _expect(stage, "She opens the link too late", grace.open(link), "This link has expired")
    _expect(stage, "She tries to log in", _log_in(grace, "grace@example.org"), "The address or")
    return ticket


def _ends(outcome: str) -> Callable[[Seen], bool]:
    return lambda seen: seen.ticket["outcome"] == outcome


DEMO = Demo(
    introduction=(
        "People sign up and change their addresses, and a real mail server takes the mail.\n"
        f"Here a link works for {CONFIRM_SECONDS} seconds, and not a week."
    ),
    variables={"ACCOUNTS_CONFIRM_SECONDS": str(CONFIRM_SECONDS), "INTERVAL_TIME_BD_REQ": "3600"},
    stories=(
        Story("Ada signs up", confirms, "she has an account", _ends("confirmed")),
        Story(
            "She signs up again, in capitals",
            signs_up_again,
            "there is no second account",
            _ends("address_taken"),
        ),
        Story(
            "She changes her address",
            changes_address,
            "the held mail goes to the new one",
            _ends("confirmed"),
        ),
        Story(
            "Somebody's mail bounces",
            lambda stage: _sign_up(stage, f"nobody@{BOUNCING}"),
            "the sign-up is removed",
            _ends("bounced"),
        ),
        Story("Grace never confirms", never_confirms, "the sign-up is removed", _ends("expired")),
    ),
    stand_in=MailServer,
    samples=lambda stage: [_sign_up(stage, to) for to in ("ada@example.org", f"bob@{BOUNCING}")],
)
