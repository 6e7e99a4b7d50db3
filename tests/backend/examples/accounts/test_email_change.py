import pytest
from django.test import Client

from backend.examples.accounts.models import Account, Notice
from backend.examples.accounts.services import report_bounce
from tests.support.databases import on_sqlite

OLD, NEW = "ada@example.org", "ada@example.net"


@pytest.fixture
def change(ada):
    """Ada has asked for a new address, and then for a greeting."""
    row = ada.join().change_to("Ada@Example.NET")
    ada.post("greeting/")
    return row


def test_the_old_address_stays_and_mail_is_held_until_the_new_is_confirmed(ada, change, usher):
    usher.skip(days=6)
    assert (Account.objects.get().email, ada.greetings()) == (OLD, [])
    assert "0 sent, 1 waiting" in ada.sees() and "Hello" in ada.log_in(OLD)
    assert [mail["To"] for mail in ada.mailbox.mails] == [OLD, NEW]

    ada.confirm(ada.link())
    assert usher.ticket(change).outcome == "confirmed"
    assert (Account.objects.get().email, ada.greetings()) == (NEW, [NEW])
    assert "password is wrong" in ada.log_in(OLD) and "Hello" in ada.log_in(NEW)


@on_sqlite
@pytest.mark.parametrize(
    ("outcome", "told"),
    [
        ("expired", "not confirmed in time"),
        ("bounced", "mail does not reach"),
        ("address_taken", "another account took"),
        ("withdrawn", "1 sent, 0 waiting"),
    ],
)
def test_a_cancelled_change_sends_held_mail_to_the_old_address(ada, change, person, outcome, told):
    link, usher = ada.link(), ada.usher
    match outcome:
        case "expired":
            usher.skip(weeks=1)
        case "bounced":
            report_bounce(NEW, "1", by="test")
            usher.run()
        case "address_taken":
            person().join(NEW)
        case "withdrawn":
            ada.post("keep-address/")
    assert (usher.ticket(change).status, usher.ticket(change).outcome) == ("CANCELLED", outcome)
    assert ada.greetings() == [OLD] and told in ada.sees()
    assert "no longer needed" in ada.confirm(link)
    assert Account.objects.first().email == OLD


@on_sqlite
def test_an_address_that_the_server_refuses_cancels_the_change(ada, usher, mailbox):
    ada.join()
    mailbox.to_recipient = "550 5.1.1 No such user"
    assert usher.ticket(ada.change_to(NEW)).outcome == "bounced"


@on_sqlite
def test_a_later_request_replaces_the_earlier_and_mail_stays_held(ada, change, usher):
    earlier = ada.link()
    ada.change_to("ada@example.com")
    assert "no longer needed" in ada.confirm(earlier)
    assert usher.statuses(Notice.objects.get()) == ["UNSENT"]
    ada.confirm(ada.link())
    assert ada.greetings() == ["ada@example.com"]


def test_two_accounts_that_confirm_one_address_at_once_do_not_share_it(ada, change, person, usher):
    hers, bob = ada.link(), person().join("bob@example.org")
    rival = bob.change_to(NEW)
    his = bob.link()
    for link in (hers, his):
        Client().post(link)
    usher.run()
    outcomes = sorted(usher.ticket(row).outcome for row in (change, rival))
    assert outcomes == ["address_taken", "confirmed"]
    for row, link in ((change, hers), (rival, his)):
        won, page = usher.ticket(row).outcome == "confirmed", Client().get(link).text
        assert ("Already confirmed" in page, "was not made" in page) == (won, not won)


@on_sqlite
def test_a_change_needs_a_login_the_password_and_a_free_address(ada, person):
    assert ada.change_to(NEW) is None and "<h1>Log in" in ada.page.text
    person().join("bob@example.org")
    ada.join()
    assert ada.change_to(NEW, "a guess") is None and "password is wrong" in ada.page.text
    assert ada.change_to(OLD.upper()) is None and "your address already" in ada.page.text
    assert ada.change_to("Bob@example.org") is None and "Another account" in ada.page.text
