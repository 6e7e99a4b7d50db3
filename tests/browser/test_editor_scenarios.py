"""The Scenarios tab and the home page's maps in Chromium."""

import json
import re

from playwright.sync_api import expect

from tests.codegen import build, long
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.sales import SALE_QUEUE, sales
from tests.support.site import screenshot
from tickets.models import Draft

pytestmark = on_sqlite


def scenarios(editor):
    return editor.page.get_by_role("group", name="By ending").locator(".scenario:visible")


def test_the_scenarios_follow_the_draft_and_light_their_paths(editor_for):
    ann = editor_for(member_of("Handler author")).open()
    page = ann.page
    page.set_viewport_size({"width": 1440, "height": 700})
    ann.tab("Scenarios")
    expect(ann.field("Search")).to_contain_text("A pass can go 8 ways.")
    expect(scenarios(ann)).to_have_count(3)
    scenarios(ann).filter(has_text="close-declined succeeds").click()
    expect(ann.field("Story").get_by_role("listitem").last).to_have_text("it moves to CLOSED")
    expect(ann.block("close")).to_have_class(re.compile("usher-last"))
    assert "recheck" in ann.dimmed() and "if_due" not in ann.dimmed()
    expect(ann.field("Checks")).to_contain_text("Another status's handler says so.")
    screenshot(page, "scenarios")
    ann.tab("Try it")
    assert not ann.dimmed()
    ann.tab("Scenarios")
    assert "recheck" in ann.dimmed()
    page.get_by_text("When an action is stale or fails (4)").click()
    expect(scenarios(ann)).to_have_count(7)

    ann.block("return").get_by_text("attempt").first.click()
    page.keyboard.press("Delete")
    expect(ann.field("Search")).to_contain_text("A pass can go 5 ways.")
    assert ann.complaints == []
    ann.block("recheck").get_by_text("setting").click()
    page.keyboard.press("Delete")
    expect(ann.field("Search")).to_contain_text("once the errors are fixed")
    expect(scenarios(ann)).to_have_count(0)


def test_loops_calls_values_and_a_warning_that_is_acknowledged_and_withdrawn(editor_for):
    sold_out = build.compare(long.payload("refused.why"), "EQ", "sold_out")
    workspace = long.handler(
        build.repeat(4, build.say("again", id="body")),
        long.outside("ship", error=build.require("reject")),
        long.wait_for("refused", arrived=build.if_(sold_out, build.require("finish", id="sell"))),
        build.require("reject"),
    )
    with sales():
        ann = editor_for(member_of("Publisher"))
        page = ann.page
        ann.open(SALE_QUEUE).import_file(workspace)
        ann.tab("Scenarios")
        scenarios(ann).filter(has_text="finish succeeds").click()
        expect(page.locator(".usher-count")).to_have_text(["\N{MULTIPLICATION SIGN}4"])
        expect(ann.block("body").locator("> .usher-count")).to_be_visible()
        expect(ann.field("Outside calls")).to_contain_text("retries after 1 s, RETRY_SECONDS")
        done = ann.field("Endings").get_by_role("row", name="It moves to DONE")
        expect(done.get_by_role("listitem")).to_have_text(["refused.why: sold_out"])
        ann.block("sell").get_by_text("require").click()
        expect(ann.field("Selected block").get_by_role("listitem")).to_have_text(
            ["refused.why: sold_out"]
        )

        finding = page.locator(".finding", has_text="can wait for refused with no deadline")
        finding.locator(".scenario").click()
        assert "sell" in ann.dimmed()
        finding.get_by_role("button", name="Acknowledge…").click()
        finding.get_by_label("Why is this meant?").fill(" <b>They always answer.</b> ")
        page.keyboard.press("Enter")
        expect(finding).to_contain_text("Acknowledged: <b>They always answer.</b>")
        expect(ann.saved).to_have_text("Draft saved")
        entry = {"check": "no_deadline", "about": "OPEN", "reason": "<b>They always answer.</b>"}
        assert json.loads(Draft.objects.get().workspace)["usher"] == {"acknowledged": [entry]}

        ann.press("Withdraw")
        expect(finding.get_by_role("button", name="Acknowledge…")).to_be_visible()
        ann.press("Publish…")
        expect(page.get_by_role("dialog")).to_contain_text("can wait for refused with no deadline")
        assert "usher" not in json.loads(Draft.objects.get().workspace)
    assert ann.complaints == []


def test_a_cut_search_says_so_and_its_long_list_comes_in_parts(editor_for):
    coin = build.compare(build.block("math_random_float"), "LT", 0.5)
    workspace = long.handler(*(build.if_(coin, build.say(n)) for n in range(11)), build.defer(1))
    with sales():
        ann = editor_for(member_of("Handler author"))
        ann.open(SALE_QUEUE).import_file(workspace)
        expect(ann.saved).to_have_text("Draft saved")
        ann.tab("Scenarios")
        expect(ann.field("Search")).to_contain_text("The search was cut short")
        expect(scenarios(ann)).to_have_count(6)
        ann.page.get_by_role("button", name="Show 50 of").click()
        expect(scenarios(ann)).to_have_count(56)
        expect(ann.field("Checks")).to_contain_text("Nothing can leave OPEN")


def test_every_status_map_fits_a_small_laptop(editor_for):
    page = editor_for(member_of("Support")).page
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto("/editor/")
    shipping = page.get_by_role("region", name="shipping")
    expect(shipping.locator(".status", has_text="IN_TRANSIT")).to_contain_text("→ DELIVERED")
    expect(shipping.get_by_label("Final statuses")).to_contain_text("DELIVERED 0 finished")
    overflows = "all => all.map(each => each.scrollWidth - each.clientWidth)"
    assert set(page.locator("html, .type").evaluate_all(overflows)) == {0}
