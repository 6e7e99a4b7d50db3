import pytest
from django.contrib.auth.models import User
from django.test import Client

from backend.examples.accounts.models import Account, SignUp
from tests.backend.examples.accounts.conftest import HOME, PASSWORD
from tests.support.backend import client_for, member_of
from tests.support.databases import on_sqlite
from tickets.models import Delivery, Ticket


def assert_removed(usher, row, outcome):
    row.refresh_from_db()
    ticket = usher.ticket(row)
    assert (ticket.status, ticket.outcome, row.password) == ("REMOVED", outcome, "")


@on_sqlite
def test_there_is_no_login_until_the_links_button_is_pressed(ada, usher, mailbox):
    row = ada.sign_up()
    assert [each.rcpt_tos for each in mailbox.envelopes] == [["ada@example.org"]]
    scanner = Client()
    assert scanner.head(ada.link()).status_code == 200
    assert "Create the account “Ada” for ada@example.org?" in scanner.get(ada.link()).text
    usher.skip(days=6, hours=23)
    assert "Confirm your address first" in ada.log_in()
    assert "password is wrong" in ada.log_in(password="a stranger's guess")

    assert "Confirmed" in ada.confirm(ada.link())
    assert "Hello, Ada" in ada.log_in(" ADA@example.org ")
    assert "Already confirmed" in ada.confirm(ada.link())
    assert usher.statuses(row) == ["NEW", "UNCONFIRMED", "CONFIRMED"]
    assert (Account.objects.count(), len(mailbox.mails)) == (1, 1)
    assert "<h1>Log in" in ada.post("log-out/").text and not ada.sees()


@on_sqlite
def test_after_a_week_it_is_removed_and_the_address_is_free(ada, usher):
    row = ada.sign_up()
    usher.skip(weeks=1, seconds=1)
    assert_removed(usher, row, "expired")
    assert "has expired" in ada.confirm(ada.link())
    assert "password is wrong" in ada.log_in()
    old = ada.link()
    ada.join()
    page = Client().get(old).text
    assert "has an account" in page and "start again" not in page


@on_sqlite
def test_a_confirmation_in_time_counts_however_late_the_worker_is(ada, usher):
    row = ada.sign_up()
    usher.clock.advance(weeks=1)
    Client().post(ada.link())
    usher.clock.advance(days=1)
    usher.run()
    assert usher.ticket(row).outcome == "confirmed"


@on_sqlite
def test_an_address_that_the_server_refuses_removes_it(ada, usher, mailbox):
    mailbox.to_recipient = "550 5.1.1 No such user"
    assert_removed(usher, ada.sign_up(), "bounced")


@on_sqlite
def test_a_mail_server_that_is_busy_only_delays_the_link(ada, usher, mailbox):
    mailbox.to_recipient = "451 Try later"
    ada.sign_up()
    mailbox.to_recipient = "250 OK"
    usher.skip(seconds=1)
    assert "Confirmed" in ada.confirm(ada.link())


@on_sqlite
def test_a_bounce_removes_it_if_the_application_reports_it(ada, usher, api):
    url, bounce = f"http://testserver{HOME}bounces/", {"id": "1", "email": "Ada@Example.org"}
    row = ada.sign_up()
    assert Client().post(url, bounce, "application/json").status_code == 401
    assert client_for(member_of("Support")).post(url, bounce).status_code == 403
    assert api.post(url, {"id": "1", "email": "ada"}).status_code == 400
    assert api.post(url, bounce).json() == {"tickets": 1}
    usher.run()
    assert_removed(usher, row, "bounced")
    assert "no longer needed" in ada.confirm(ada.link())
    ada.join()
    assert api.post(url, bounce).json() == {"tickets": 0}


@on_sqlite
def test_only_the_mailbox_learns_that_an_address_has_an_account(person, usher, mailbox):
    person().join("ada@bücher.example")
    other = person()
    row = other.sign_up("ADA@xn--BCHER-kva.example", "another password")
    assert "Check your mail" in other.page.text
    assert mailbox.mails[-1]["Subject"] == "You have an account already"
    assert_removed(usher, row, "address_taken")
    assert "password is wrong" in other.log_in("ada@bücher.example", "another password")


def test_of_two_sign_ups_the_one_that_is_confirmed_gives_the_password(person, usher):
    ada, stranger = person(), person()
    ada.sign_up()
    hers = ada.link()
    row = stranger.sign_up("Ada@example.org", "another password")
    ada.confirm(hers)
    assert_removed(usher, row, "address_taken")
    assert "no longer needed" in stranger.confirm(stranger.link())
    assert "password is wrong" in stranger.log_in(password="another password")
    assert "Hello, Ada" in ada.log_in()


def test_two_links_used_at_once_make_one_account(ada, usher):
    rows, links = zip(*[(ada.sign_up(), ada.link()) for _ in range(2)], strict=True)
    pressed = [Client().post(link).text for link in links]
    assert "Not settled" in pressed[1] and "Not settled" in Client().get(links[0]).text
    usher.run()
    for row, link in zip(rows, links, strict=True):
        won, page = usher.ticket(row).outcome == "confirmed", Client().get(link).text
        assert ("Already confirmed" in page, "were not used" in page) == (won, not won)
    assert sorted(usher.ticket(row).outcome for row in rows) == ["address_taken", "confirmed"]
    assert Account.objects.count() == 1


@on_sqlite
def test_a_mistake_in_the_form_is_named_and_nothing_is_sent(ada, mailbox):
    for wrong, message in [
        ({"email": "ada"}, "valid email"),
        ({"email": "ada@example.org\nBcc: eve@example.org"}, "valid email"),
        ({"email": f"ada@{'ü' * 60}.example"}, "valid email"),
        ({"password": "short"}, "too short"),
        ({"nickname": "<b>Ada</b>"}, "cannot hold"),
        ({"nickname": "Win at evil.example"}, "cannot hold"),
        ({"nickname": "Ada\nLovelace"}, "cannot hold"),
        ({"nickname": "a" * 31}, "at most 30"),
    ]:
        assert ada.sign_up(**wrong) is None
        assert message in ada.page.text
    assert ada.sign_up(nickname="Zoë O'Neil Jr.")
    assert "“Zoë O'Neil Jr.”" in mailbox.mails[0].get_content()


@on_sqlite
def test_an_account_opens_neither_the_admin_nor_the_editor_nor_the_api(ada):
    User.objects.create_superuser("Ada", "ada@example.org", "the administrator's", pk=1)
    ada.join()
    assert Account.objects.get().pk == 1
    for name in ("Ada", "ada@example.org"):
        ada.browser.post("/admin/login/", {"username": name, "password": PASSWORD})
    for path in ("/admin/", "/editor/"):
        assert ada.browser.get(path)["Location"].startswith("/admin/login/")
    assert ada.browser.get("/api/v1/tickets/").status_code == 401


@on_sqlite
def test_a_form_from_another_site_is_refused(ada):
    forged = Client(enforce_csrf_checks=True)
    forged.cookies = ada.join().browser.cookies
    for page in ("", "sign-up/", "log-in/", "log-out/", "keep-address/", "greeting/"):
        assert forged.post(HOME + page).status_code == 403


@on_sqlite
def test_staff_can_read_neither_the_link_nor_the_password(ada, api):
    row = ada.sign_up()
    token, mail = ada.link().split("/")[-2], Delivery.objects.get()
    staff = Client()
    staff.force_login(member_of("Support"))
    pages = [
        staff.get(f"/admin/accounts/signup/{row.pk}/change/"),
        staff.get(f"/admin/tickets/delivery/{mail.pk}/change/"),
        *(api.get(f"tickets/{each.ticket_id}/passes/") for each in (row, mail)),
    ]
    for page in pages:
        assert page.status_code == 200
        assert token not in page.text and row.password not in page.text


@on_sqlite
@pytest.mark.parametrize("name", ["delivery", "sign_up", "email_change", "notice", "upload"])
def test_not_even_a_superuser_creates_these_through_the_api(database, name):
    root = client_for(User.objects.create_superuser("root"))
    answer = root.post("tickets/", {"type": name, "inputs": {"to": "eve@example.org"}})
    assert (answer.status_code, answer.json()["code"]) == (403, "missing_permission")
    assert not Ticket.objects.exists() and not SignUp.objects.exists()
