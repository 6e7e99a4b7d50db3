"""What only a browser does in the inbox. `test_expense.py` has a claim's whole way through it."""

from playwright.sync_api import expect

from tests.support.databases import on_sqlite
from tests.support.editor import log_in, serving
from tests.support.purchases import DECIDE, Purchases
from tickets import Field

pytestmark = on_sqlite


def test_pressing_one_button_keeps_what_was_typed_in_the_other_forms(chromium, database, own_types):
    purchases = Purchases()
    arguments = [
        Field("why", format="long"),
        Field("urgent", "boolean"),
        Field("amount", "number"),
        Field("pin", secret=True, optional=True),
    ]
    purchases.type.move("query", source="APPROVED", permission=DECIDE, arguments=arguments)
    ticket = purchases.new("APPROVED")
    with serving() as address, chromium.new_context(base_url=address) as context:
        log_in(context, address, purchases.clerk)
        page = context.new_page()
        page.goto(f"/inbox/{ticket.pk}/")
        field = page.get_by_label

        def press(name, answer):
            page.get_by_role("button", name=name, exact=True).click()
            expect(page.get_by_text(answer).first).to_be_visible()
            page.wait_for_load_state()

        field("Cost centre").fill("4711")
        page.get_by_text("Query…").click()
        field("Why").fill("Too\ndear")
        field("Urgent").check()
        field("Pin").fill("hunter2")
        press("Claim", "You have claimed")
        expect(field("Why")).to_be_visible()
        expect(field("Why")).to_have_value("Too\ndear")
        expect(field("Urgent")).to_be_checked()
        expect(field("Pin")).to_have_value("")

        field("Amount").fill("5")
        press("Query", "“Query” is done")
        expect(field("Cost centre")).to_have_value("4711")
        expect(field("Why")).to_have_value("")
        assert page.evaluate("sessionStorage.length") == 0
