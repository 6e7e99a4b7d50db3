"""A manager's question, in Chromium."""

import csv
import random
from datetime import UTC, datetime, timedelta

import time_machine
from playwright.sync_api import expect

from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import CLOSE, do
from tests.support.site import screenshot

MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)


def a_weeks_orders(shop):
    """Of each day's orders, the first is declined and the second is left with its provider."""
    chance = random.Random(1)
    for day, count in enumerate((5, 7, 6, 8, 6, 3, 2)):
        for number in range(count):
            with time_machine.travel(MONDAY + timedelta(day), tick=False) as clock:
                order = shop.booked(client=f"Zoë {day}")
                ways = {0: ("take", "decline", CLOSE), 1: ("take",)}
                for action in ways.get(number, ("take", "start", "complete", "pay", "close-done")):
                    clock.shift(timedelta(seconds=chance.randrange(60, 5000)))
                    by_provider = action in ("take", "decline", "start", "complete")
                    shop.by_provider(order, action) if by_provider else do(order, action)


@on_sqlite
def test_support_goes_from_a_weeks_declines_to_their_spreadsheet(editor_for, shop):
    a_weeks_orders(shop)
    page = editor_for(member_of("Support")).page
    page.set_viewport_size({"width": 1440, "height": 1200})
    page.goto("/admin/")
    page.locator("a[href='/admin/tickets/report/']:visible", has_text="Reports").first.click()
    page.get_by_role("textbox", name="From").fill("2026-03-02")
    page.get_by_role("textbox", name="To", exact=True).fill("2026-03-08")
    page.get_by_label("Figures lead to").select_option("orders")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("heading", name="37 arrived")).to_be_visible()
    screenshot(page, "report")

    card = page.get_by_label("Status map").get_by_role("listitem").filter(has_text="DECLINED")
    card.get_by_role("link", name="7").click()
    expect(page.locator("#result_list tbody tr")).to_have_count(7)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        rows = [(row["Client"], row["Closed reason"]) for row in csv.DictReader(file)]
    assert rows == [(f"Zoë {day}", "declined") for day in range(6, -1, -1)]
