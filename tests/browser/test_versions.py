"""A publisher compares versions, goes back, withdraws the handler and starts again."""

from pathlib import Path

from playwright.sync_api import expect

from tests.codegen.build import defer, handler, put
from tests.support import publishing
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.site import screenshot
from tickets.publishing import versions

QUEUE = "service_request:ASSIGNED"


def publish(*statements):
    return publishing.publish(handler(*statements, queue=QUEUE), name="assigned")


def lit(page, side, tone):
    return page.locator(f"#{side} .usher-changed.{tone}")


@on_sqlite
def test_from_a_comparison_through_a_rollback_and_a_withdrawal_to_a_new_draft(editor_for):
    first = publish(put("tries", 3), defer(3600, id="wait"))
    publish(defer(60, id="wait"))
    editor = editor_for(member_of("Publisher")).open(QUEUE)
    page = editor.page
    dialog, history = page.get_by_role("dialog"), page.get_by_role("tabpanel")

    editor.tab("History")
    page.get_by_role("link", name="Compare with v1").click()
    expect(lit(page, "old", "removed").first).to_contain_text("tries")
    expect(lit(page, "old", "warning")).to_have_text("3600")
    expect(lit(page, "new", "warning")).to_have_text("60")
    expect(page.locator(".diff .added")).to_contain_text("ticket.defer(60)")
    screenshot(page, "compare")
    page.get_by_label("From").select_option("2")
    page.get_by_label("to", exact=True).select_option("1")
    editor.press("Compare")
    expect(lit(page, "new", "added").first).to_contain_text("tries")

    editor.open(QUEUE).tab("History")
    editor.press("Roll back to v1…")
    expect(dialog.locator(".removed")).to_contain_text("ticket.defer(60)")
    expect(dialog.get_by_role("heading", name="Replay", exact=True)).to_be_visible()
    dialog.get_by_label("Note").fill("Too eager")
    publish(defer(90, id="wait"))
    editor.press("Roll back")
    editor.press("Look again")
    expect(dialog.locator(".removed")).to_contain_text("ticket.defer(90)")
    expect(dialog.get_by_label("Note")).to_have_value("Too eager")
    editor.press("Roll back")
    expect(history).to_contain_text("Made v1 active again: Too eager")
    assert versions.active(QUEUE) == first

    editor.press("Withdraw…")
    expect(dialog).to_contain_text("No ticket is in ASSIGNED")
    editor.press("Withdraw")
    expect(history).to_contain_text("Withdrew v1")
    assert versions.active(QUEUE) is None

    page.get_by_role("link", name="v1", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert Path(download.value.path()).read_text() == first.workspace
    page.get_by_role("link", name="Start a draft from it…").click()
    editor.expect_python(QUEUE)
    editor.press("Start a draft from v1")
    editor.expect_python("ticket.defer(3600)")
    expect(editor.saved).to_have_text("Draft saved")

    page.goto(f"/editor/versions/{first.pk}/")
    page.get_by_role("link", name="Make it active…").click()
    editor.press("Return")
    expect(editor.notices).to_contain_text("v1 is active")
    assert [each for each in editor.complaints if "409" not in each] == []
