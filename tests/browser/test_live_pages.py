"""Open pages of the desk follow changes, and leave alone what the person is doing."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.editor import log_in, serving
from tests.support.orders import Shop, do, status_of
from tests.support.waiting import wait_for
from tickets.desk import live

pytestmark = on_sqlite
ORDERS = "/admin/orders/order/"
HIDE = "() => { Object.defineProperty(document, 'hidden', {value: true, configurable: true}) }"


@pytest.fixture
def page(chromium, database):
    with serving() as url:
        context = chromium.new_context(base_url=url, viewport={"width": 1440, "height": 900})
        log_in(context, url, member_of("Support"))
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        yield page
        context.close()
    assert errors == []


def until_shown(page, place, text):
    """Has the page ask at once, as it does when the network is back."""

    def is_shown():
        page.evaluate("dispatchEvent(new Event('online'))")
        return text in "".join(place.all_inner_texts())

    wait_for(is_shown, timeout=120)


def test_a_ticket_is_followed_around_someone_who_is_typing(page):
    shop = Shop()
    order = shop.assigned()
    page.goto(f"{ORDERS}{order.pk}/change/")
    timeline, why = page.get_by_label("Timeline"), page.get_by_label("Why?")
    notice, hold = page.locator(".usher-notice"), page.get_by_role("button", name="Hold").first
    why.fill("The client rang")
    why.evaluate("field => field.setSelectionRange(4, 10)")
    hold.hover()
    place = hold.bounding_box()

    do(order, "hold", by="user:risk", reason="Fraud check")
    until_shown(page, timeline, "Fraud check")
    expect(page.locator("#order_form")).to_contain_text("Held by user:risk")
    assert hold.inner_text() == "Hold"
    assert hold.bounding_box() == pytest.approx(place, abs=1.5)

    page.mouse.move(0, 0)
    until_shown(page, page.get_by_role("button"), "Release hold")
    expect(why).to_be_focused()
    assert why.evaluate("f => f.value.slice(f.selectionStart, f.selectionEnd)") == "client"

    stay = page.locator("[name=tickets]")
    seen = stay.input_value()
    shop.by_provider(order, "start")
    until_shown(page, timeline, "ASSIGNED → PROCESS")
    expect(notice).to_contain_text("The buttons are still the old ones")
    assert stay.input_value() == seen

    notice.get_by_role("button").click()
    expect(why).to_have_value("The client rang")
    with page.expect_navigation():
        page.get_by_role("button", name="Release provider").click()
    if page.get_by_label("Timeline").count() == 0:  # A forecast asks first.
        page.get_by_role("button", name="Release provider").click()
    wait_for(lambda: status_of(order) == "DECLINED")


def test_a_list_keeps_its_rows_and_says_when_it_cannot_follow(page):
    shop = Shop()
    order = shop.booked()
    page.goto(ORDERS)
    rows, notice = page.locator("#result_list"), page.locator(".usher-notice")
    page.locator(".action-select").check()

    do(order, "hold", by="user:risk")
    until_shown(page, rows, "Held by user:risk")
    shop.booked()
    until_shown(page, notice, "other rows")
    expect(page.locator(".action-select")).to_be_checked()

    page.context.set_offline(True)
    until_shown(page, notice, "The server does not answer")
    page.context.set_offline(False)
    until_shown(page, notice, "other rows")
    Session.objects.all().delete()
    until_shown(page, notice, "You are logged out")


def test_the_home_page_follows_the_queues(page, monkeypatch):
    monkeypatch.setattr(live, "FIGURES_KEPT_SECONDS", 0)
    monkeypatch.setattr(live, "FIGURES_KEPT_TIMES_COST", 0)
    page.goto("/admin/")
    depth = page.get_by_role("row", name="service_request:ASSIGNED").locator("td").nth(2)
    expect(depth).to_have_text("0")
    Shop().assigned()
    until_shown(page, depth, "1")

    page.evaluate(HIDE)
    page.evaluate("() => { window.asked = 0; window.fetch = async () => window.asked++ }")
    assert page.evaluate("dispatchEvent(new Event('online')), window.asked") == 0
