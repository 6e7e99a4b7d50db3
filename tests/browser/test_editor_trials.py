"""Following a long process in Try it, in Chromium."""

import re

from playwright.sync_api import expect

from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.site import screenshot

pytestmark = on_sqlite


def test_reminders_are_followed_pass_by_pass_and_a_run_after_an_edit_starts_afresh(editor_for):
    ann = editor_for(member_of("Handler author")).open("shipping:AWAITING_PAYMENT")
    passes, clock = ann.field("Passes").get_by_role("button"), ann.field("Clock (UTC)")

    def run(button, count):
        ann.press(button)
        expect(passes).to_have_count(count)

    ann.tab("Try it")
    start = clock.input_value()
    run("Run", 1)
    run("Run the next pass", 2)
    run("Run the next pass", 3)
    expect(passes.nth(1)).to_contain_text("look-up (key 1), remind (key 2) → deferred")
    expect(passes.nth(2)).to_contain_text("look-up (key 2), remind (key 3) → deferred")
    expect(ann.result).to_contain_text('Key: 3\nArguments: order = "sample", number = 3')
    expect(ann.result).to_contain_text('Result: state = "received"')
    expect(ann.result.locator(".kept")).to_have_count(3)
    screenshot(ann.page, "try-it-passes")

    lit_by_third = ann.dimmed()
    passes.first.click()
    expect(ann.result).not_to_contain_text("look-up")
    assert ann.dimmed() > lit_by_third
    ann.press("Go back to this pass")
    ann.choose("look-up.state", "paid")
    ann.choose("mark-paid", "refused: paused")
    run("Run the next pass", 4)
    expect(passes.last).to_contain_text(re.compile("after pass 1.*mark-paid: paused"))

    ann.retype("next look", "later")
    expect(passes.filter(has_text="other blocks")).to_have_count(4)
    expect(ann.field("Where a run starts")).to_contain_text(f"Run goes back to {start[:10]}")
    assert clock.input_value() > start
    run("Run", 5)
    expect(passes.last).to_contain_text(re.compile(r"from the start.*UTC remind \(key 1\) →"))
    assert clock.input_value() == start

    run("Run the next pass", 6)
    clock.fill("2040-05-06T07:08:09")
    run("Run", 7)
    assert clock.input_value().startswith("2040-05-06T07:08")

    ann.press("Start over")
    expect(passes).to_have_count(0)
    ann.page.get_by_text("Settings", exact=True).click()
    ann.field("SHIPPING_PAYMENT_WAIT_SECONDS").fill("0")
    ann.choose("look-up.state", "received")
    ann.press("Another answer for look-up")
    ann.choose("look-up (time 2)", "fails for good")
    ann.field("look-up (time 2) fails with").fill("http_404")
    run("Run", 1)
    expect(ann.result).to_contain_text('Arguments: call = "look-up", error = "http_404"')
    expect(passes).to_contain_text("look-up (key 2): http_404, end-interrupted → moved")
    assert ann.complaints == []


def test_a_child_is_ended_with_one_of_its_outcomes(editor_for):
    ann = editor_for(member_of("Handler author")).open("league:PLAYING")
    ann.tab("Try it")
    ann.press("End one as ranked")
    expect(ann.field("children.ended")).to_have_value("1")
    expect(ann.field("children.outcomes")).to_have_value('{"ranked":1}')
