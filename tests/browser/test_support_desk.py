"""Support's day, in Chromium, against real workers."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from backend.orders.models import Service
from tests.support.orders import Shop, do, fresh, status_of, ticket_of
from tests.support.site import screenshot
from tests.support.waiting import wait_for
from tickets.models import TypeSettings

CLOSE_AFTER = "SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS"
SCRIPT = "<script>document.title='ran'</script>"


@pytest.fixture
def shop(site):
    return Shop()


def operate(page, button, reason):
    page.get_by_label("Why?").fill(reason)
    with page.expect_navigation():  # Or a reload could overtake the form's answer.
        page.get_by_role("button", name=button, exact=True).click()


def rests_after(ticket, ending):
    """An earlier pass may have ended alike, so the ticket must not be due either."""
    return ticket.last_ending == ending and not ticket.lease and ticket.due_at > timezone.now()


def look_again(page, order, ending):
    """Commits in this process send no hint, so Support's own button wakes the worker."""
    page.goto(f"/admin/orders/order/{order.pk}/change/")
    operate(page, "Recheck now", "The client rang")
    wait_for(lambda: rests_after(ticket_of(order), ending))
    page.reload()


def test_support_finds_a_stuck_order_reads_why_fixes_it_and_sees_it_move(site, shop):
    page = site.page_for("Support")
    order = shop.done(client="acme-1042")
    shop.booked(client="globex-77"), shop.assigned(client="initech-5")
    do(order, "hold", by="user:billing", reason="Card payment disputed")
    do(order, "pay")
    look_again(page, order, "refused")

    page.goto("/admin/orders/order/")
    screenshot(page, "orders")
    page.goto("/admin/orders/order/?diagnosis=refused")
    page.locator("#searchbar").fill("acme")
    page.keyboard.press("Enter")
    page.get_by_role("link", name=f"Order {order.pk}", exact=True).click()
    diagnosis = page.get_by_label("Diagnosis")
    expect(diagnosis).to_contain_text("put on hold by user:billing (“Card payment disputed”)")
    expect(diagnosis).to_contain_text("Release the hold")

    operate(page, "Release hold", "The bank confirmed the payment")
    expect(page.get_by_label("Forecast")).to_contain_text("Nothing has been changed yet")
    assert status_of(order) == "DONE"
    with page.expect_navigation():
        page.get_by_role("button", name="Release hold").click()
    expect(page.get_by_text("Release hold: done")).to_be_visible()
    wait_for(lambda: status_of(order) == "CLOSED")
    page.reload()
    expect(diagnosis).to_contain_text("CLOSED and finished")
    expect(page.get_by_label("Timeline")).to_contain_text("The bank confirmed the payment")
    expect(page.get_by_label("Timeline")).to_contain_text("DONE → CLOSED")
    page.go_back()  # To where the confirmation was.
    expect(diagnosis).to_contain_text("CLOSED and finished")


def test_one_screen_answers_all_five_of_supports_questions(site, shop):
    page = site.page_for("Support")
    order = shop.assigned(client="umbrella-9")
    shop.set_active(False)
    shop.by_provider(order, "decline")
    look_again(page, order, "refused")
    screenshot(page, "order")
    for answer in (
        "DECLINED since",
        "Pipes Ltd",
        "return-declined-to-booked was refused with service_unavailable",
        "had not come",
        "“return_to_booked”. That is what it meant to do, not a result",
        "It deferred until",
        "never a reason to repeat a write",
    ):
        expect(page.get_by_text(answer).first).to_be_in_viewport()

    page.goto("/admin/")
    expect(page.get_by_role("row", name="service_request:DECLINED")).to_contain_text("v1")
    expect(page.locator(".usher-chart rect.deferred").first).to_be_visible()
    screenshot(page, "dashboard")


def test_what_support_may_not_do(site, shop):
    page, order = site.page_for("Support"), shop.assigned()
    page.goto(f"/admin/orders/order/{order.pk}/change/")
    expect(page.locator("#order_form").locator("input:visible, select:visible")).to_have_count(0)
    expect(page.get_by_role("button", name="Write off")).to_have_count(0)
    page.goto("/admin/")
    page.get_by_role("link", name="service_request:DECLINED").click()
    expect(page.get_by_role("button", name="Pause the queue")).to_have_count(0)
    for path in ("tickets/handlerkey/", "auth/user/", "orders/service/add/"):
        assert page.goto(f"/admin/{path}").status == 403


def test_a_script_in_any_name_stays_text(site, shop):
    page = site.page_for("Support")
    order = shop.assigned(client=SCRIPT)
    Service.objects.filter(pk=shop.service.pk).update(name=SCRIPT, is_active=False)
    shop.by_provider(order, "decline")
    look_again(page, order, "refused")
    operate(page, "Add note", SCRIPT)
    for place in (
        page.get_by_label("Diagnosis"),
        page.get_by_label("Timeline"),
        page.locator("form#order_form"),
    ):
        expect(place).to_contain_text(SCRIPT)
    assert page.title() != "ran"
    page.goto("/admin/orders/order/")
    expect(page.locator("#result_list")).to_contain_text(SCRIPT)
    assert page.title() != "ran"


def test_an_action_on_an_order_that_has_just_moved_gives_a_message(site, shop):
    page, order = site.page_for("Support"), shop.assigned()
    page.goto(f"/admin/orders/order/{order.pk}/change/")
    page.get_by_label("Why?").fill("No")  # A form in use keeps its buttons.
    shop.by_provider(order, "start")
    operate(page, "Cancel", "No longer needed")
    expect(page.get_by_text("It is PROCESS now")).to_be_visible()
    assert status_of(order) == "PROCESS"


def test_many_orders_are_held_at_once(site, shop):
    page, orders = site.page_for("Support"), [shop.assigned(client="bulk") for _ in range(2)]
    page.goto("/admin/orders/order/?q=bulk")
    page.locator("#action-toggle").check()
    page.locator("select[name=action]").select_option(label="Hold")
    with page.expect_navigation():
        page.locator("button[name=index]").click()
    operate(page, "Hold", "Fraud check")
    expect(page.get_by_text("Hold: done")).to_be_visible()
    assert [fresh(order).hold_reason for order in orders] == ["Fraud check"] * 2
    page.go_back()
    expect(page.locator("#result_list")).to_be_visible()


def test_a_note_is_not_added_again_after_back(site, shop):
    page, order = site.page_for("Support"), shop.assigned()
    page.goto(f"/admin/orders/order/{order.pk}/change/")
    operate(page, "Add note", "Rang")
    page.go_back()
    operate(page, "Add note", "Rang")
    expect(page.get_by_text("Nothing was done again")).to_be_visible()
    operate(page, "Add note", "Rang")  # On purpose, from a fresh page.
    assert ticket_of(order).notes.filter(text="Rang").count() == 2


def test_the_api_docs_work_offline(site):
    page = site.page_for("Support")
    page.goto("/api/docs/")
    expect(page.get_by_text("/api/v1/orders/{id}/turn-down/")).to_be_visible()


def set_value(page, name, value, reason):
    card = page.get_by_role("region", name=name)
    card.get_by_text("Change it").click()
    card.get_by_label("New value").fill(value)
    card.get_by_label("Why?").fill(reason)
    with page.expect_navigation():
        card.get_by_role("button", name="Set").click()
    return card


@pytest.fixture
def settings_put_back(site):
    yield
    TypeSettings.objects.all().delete()


def test_a_wait_that_an_operator_cuts_ends(site, shop, settings_put_back):
    order = shop.assigned()
    shop.set_active(False)  # Or the handler would return the order to BOOKED.
    shop.by_provider(order, "decline")
    page = site.page_for("Operator")
    page.goto("/admin/tickets/typesettings/")
    page.get_by_label("Ticket types").get_by_role("link", name="Service request").click()
    set_value(page, "SERVICE_REQUEST_DECLINED_RECHECK_SECONDS", "7200", "Fewer passes at night")
    wait_for(lambda: ticket_of(order).last_ending and not ticket_of(order).lease)

    card = set_value(page, CLOSE_AFTER, "0", "The service is shut for the holidays")
    expect(card).to_contain_text("the desk")
    expect(page.get_by_label("Changes")).to_contain_text("Set on the desk by user:operator")
    wait_for(lambda: status_of(order) == "CLOSED")
    card.get_by_text("Change it").click()
    screenshot(page, "settings")
