"""docs/tutorial.md, step by step, against real workers."""

from playwright.sync_api import expect

from backend.dev.client import Client
from tests.support.editor import Editor
from tests.support.orders import Shop, passes_of, status_of
from tests.support.site import screenshot
from tests.support.waiting import wait_for


def declined_and_deferred(shop, api):
    shop.set_active(True)
    order = shop.assigned()
    shop.set_active(False)
    api.request("POST", f"orders/{order.pk}/decline/", {"provider": shop.providers[0].pk})
    wait_for(lambda: any(row.record.reason == "return_to_booked" for row in passes_of(order)))
    return order


def draw_close_at_once(editor):
    added = editor.drag("Logic", "if", editor.block("return"))
    editor.drag("Decisions", "service_unavailable", added, "IF0")
    require = editor.drag("Decisions", "require", added, "DO0")
    require.get_by_text("return-declined-to-booked").click()
    editor.page.get_by_role("option", name="close-declined").click()
    editor.expect_python(
        '"service_unavailable":\n        await ticket.require("close-declined")\n    close_at'
    )


def test_an_author_changes_a_rule_tries_it_publishes_it_and_rolls_it_back(site, running):
    shop, api = Shop(), Client(site.url, running.running.token)
    waiting = declined_and_deferred(shop, api)
    page = site.page_for("Publisher", viewport={"width": 1440, "height": 700})
    editor = Editor(page, site.url)
    page.get_by_role("link", name="Editor").first.click()
    card = page.locator(".status", has_text="DECLINED")
    expect(card).to_contain_text("v1 active")
    expect(card).to_contain_text("1 waiting")
    card.get_by_role("link").click()
    editor.expect_python("return_to_booked")

    draw_close_at_once(editor)
    expect(editor.saved).to_have_text("Draft saved")
    screenshot(page, "editor")
    editor.tab("Try it")
    editor.choose("Ticket", f"Ticket {waiting.ticket_id} (order {waiting.pk})")
    expect(page.get_by_text("Filled in from ticket")).to_be_visible()
    editor.choose("return-declined-to-booked", "refused: service_unavailable")
    editor.press("Run")
    expect(editor.result).to_contain_text("It moved the ticket to CLOSED.")
    assert editor.dimmed() >= {"set_close_at", "if_due", "recheck"}
    assert not editor.dimmed() & {"handler", "reason", "return"}
    assert status_of(waiting) == "DECLINED"
    screenshot(page, "try-it")

    editor.press("Publish…")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("1 ticket that was deferred would now ask for close-declined")
    expect(dialog.locator(".added").last).to_contain_text('ticket.require("close-declined")')
    expect(dialog).to_contain_text("which a live worker uses, grants all")
    dialog.get_by_label("Note").fill("Close at once when the service is gone")
    editor.press("Publish")
    expect(editor.notices).to_contain_text("Published v2")
    wait_for(lambda: status_of(waiting) == "CLOSED")
    wait_for(lambda: passes_of(waiting)[-1].version.number == 2)  # Its report follows its move.

    editor.tab("History")
    expect(page.get_by_role("tabpanel")).to_contain_text("when the service is gone")
    editor.press("Roll back to v1…")
    editor.press("Roll back")
    editor.expect_python("service_unavailable", present=False)
    later = declined_and_deferred(shop, api)
    assert (status_of(later), passes_of(later)[-1].version.number) == ("DECLINED", 1)

    page.goto(f"/admin/tickets/ticket/{waiting.ticket_id}/change/")
    page.get_by_role("link", name="Show its path").first.click()
    expect(page.get_by_role("tabpanel")).to_contain_text("It moved the ticket to CLOSED.")
    expect(page.get_by_text("v2, not active")).to_be_visible()
    assert "if_due" in editor.dimmed() and "return" not in editor.dimmed()
    assert editor.complaints == []
