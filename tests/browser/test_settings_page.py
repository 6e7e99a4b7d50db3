"""An operator changes a setting in Chromium, and real workers follow."""

from playwright.sync_api import expect

from tests.support.orders import Shop, status_of, ticket_of
from tests.support.site import screenshot
from tests.support.waiting import wait_for

CLOSE_AFTER = "SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS"


def set_value(page, name, value, reason):
    card = page.get_by_role("region", name=name)
    card.get_by_text("Change it").click()
    card.get_by_label("New value").fill(value)
    card.get_by_label("Why?").fill(reason)
    with page.expect_navigation():
        card.get_by_role("button", name="Set").click()
    return card


def test_a_wait_that_is_cut_on_the_desk_ends(site):
    order = Shop().declined()
    page = site.page_for("Operator")
    page.goto("/admin/tickets/typesettings/")
    page.get_by_label("Ticket types").get_by_role("link", name="Service request").click()
    set_value(page, "SERVICE_REQUEST_DECLINED_RECHECK_SECONDS", "7200", "Fewer passes at night")
    wait_for(lambda: ticket_of(order).last_ending and not ticket_of(order).lease)

    card = set_value(page, CLOSE_AFTER, "0", "The provider has shut for the holidays")
    expect(card).to_contain_text("the desk")
    expect(page.get_by_label("Changes")).to_contain_text("Set on the desk by user:operator")
    wait_for(lambda: status_of(order) == "CLOSED")
    card.get_by_text("Change it").click()
    screenshot(page, "settings")
