"""A claim's way through the inbox, on phones, with real workers and nobody who is staff."""

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from backend.dev.sandbox import Sandbox
from backend.examples.expense.bank import Bank
from backend.examples.expense.models import Claim
from backend.examples.expense.ticket_types import expense
from tests.support.site import screenshot
from tests.support.waiting import wait_for
from tickets.engine import create

PHONE = {"viewport": {"width": 360, "height": 780}, "has_touch": True}


@pytest.fixture(scope="module")
def bank():
    with Bank() as bank:
        yield bank


@pytest.fixture(scope="module")
def running(tmp_path_factory, migrated, bank):
    variables = {"USHER_EXAMPLES": "true", "INTERVAL_TIME_BD_REQ": "1"} | bank.variables()
    sandbox = Sandbox(tmp_path_factory.mktemp("site"), variables)
    with migrated(sandbox).run("--no-demo"):
        yield sandbox


def sees(page, text):
    """The page says this, and does not scroll sideways."""
    expect(page.get_by_text(text).locator("visible=true").first).to_be_visible(timeout=30_000)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("each => each === document.activeElement"):
            return
    raise AssertionError(f"Tab does not reach {target}")


def task_in_inbox(page, title):
    link = page.get_by_role("link", name=title)
    wait_for(lambda: page.goto("/inbox/") and link.count())
    sees(page, title)
    return link


def test_a_claim_is_sent_back_changed_approved_and_countersigned(site, running, bank):
    def phone_of(role, path="/inbox/"):
        assert not User.objects.get(username=f"demo-{role}").is_staff
        page = site.visitor(**PHONE)
        page.goto(path)
        sees(page, "Password")
        page.get_by_label("Username").fill(f"demo-{role}")
        page.get_by_label("Password").fill(running.running.admin.password)
        page.keyboard.press("Enter")
        page.wait_for_url(path)
        return page

    claimant = phone_of("claimant", "/examples/expense/")
    claimant.get_by_label("Purpose").fill("Trade fair")
    claimant.get_by_label("Amount").fill("640")
    claimant.get_by_label("Spent on").fill("2025-11-14")
    claimant.get_by_label("Category").select_option("Travel")
    press(claimant, "File the claim")
    sees(claimant, "Trade fair, 640.00 EUR")

    manager = phone_of("manager")
    task_in_inbox(manager, "Trade fair, 640.00 EUR").tap()
    manager.get_by_text("Send back…").tap()
    form = manager.get_by_role("form", name="Send back")
    form.get_by_label("Reason").fill(f"Add the hotel, booking {'7' * 60}.")
    press(manager, "Send back")
    sees(manager, "“Send back” is done")

    task_in_inbox(claimant, "Trade fair").tap()
    sees(claimant, "Add the hotel")
    amount = claimant.get_by_role("spinbutton", name="Amount")
    expect(amount).to_have_value("640.00")
    amount.fill("1480")
    claimant.get_by_label("Spent on").fill("2999-11-14")
    press(claimant, "Resubmit")
    sees(claimant, "Claim it once you have spent it.")
    expect(claimant.get_by_label("Spent on")).to_have_attribute("aria-invalid", "true")
    expect(amount).to_have_value("1480")
    claimant.get_by_label("Spent on").fill("2025-11-15")
    press(claimant, "Resubmit")
    sees(claimant, "“Resubmit” is done")

    task_in_inbox(manager, "Trade fair, 1480.00 EUR").tap()
    press(manager, "Approve")
    sees(manager, "“Approve” is done")

    # The accountant uses only the keyboard.
    accountant = phone_of("accountant")
    tab_to(accountant, task_in_inbox(accountant, "Trade fair, 1480.00 EUR"))
    # The manager is in Finance too, and has approved it.
    manager.goto("/inbox/")
    sees(manager, "Nothing to do")
    accountant.keyboard.press("Enter")
    sees(accountant, "Claim it first")
    tab_to(accountant, accountant.get_by_role("button", name="Claim", exact=True))
    accountant.keyboard.press("Enter")
    sees(accountant, "Cost centre")
    screenshot(accountant, "expense")
    tab_to(accountant, accountant.get_by_label("4100 Sales"))
    accountant.keyboard.press("ArrowDown")
    accountant.keyboard.press("Enter")
    sees(accountant, "“Countersign” is done")

    wait_for(lambda: Claim.objects.filter(ticket__status="PAID", cost_centre="4200").exists())
    total = {"amount": "1480.00", "currency": "EUR"}
    assert list(bank.payments.values()) == [{"claimant": "demo-claimant", "total": total}]
    claimant.goto("/examples/expense/")
    sees(claimant, "Paid")


def test_a_long_word_pushes_nothing_off_the_desk(site):
    inputs = {"claimant": "demo-director", "category": "meals", "spent_on": "2025-11-14"}
    inputs |= {"purpose": "W" * 100, "amount": {"amount": "96.00", "currency": "EUR"}}
    create(expense, by="test", inputs=inputs)
    page = site.page_for("Support", viewport={"width": 1280, "height": 900})
    page.goto("/admin/expense/claim/")
    expect(page.locator("td.field-ticket_diagnosis").first).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="WWW").click()
    expect(page.get_by_label("Timeline")).to_be_visible()
    purpose = page.locator(".readonly", has_text="WWW")
    assert purpose.evaluate("each => each.scrollWidth <= each.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280
