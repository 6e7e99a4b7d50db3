"""Pinning examples, and the publish dialog's replay, in Chromium."""

import json
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from codegen.annex import extend_annex
from tests.codegen import build
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE, RETURN
from tests.support.replay import closes_first, declined_orders
from tickets.models import Pass

pytestmark = on_sqlite


def test_an_author_pins_breaks_and_accepts_examples_and_sees_the_replay(editor_for, shop, usher):
    # Playwright has this thread's event loop, and the worker needs one.
    with ThreadPoolExecutor() as pool:
        orders = pool.submit(declined_orders, shop, usher).result()
    ann = editor_for(member_of("Publisher"))
    page = ann.page

    def pin(name):
        ann.press("Pin as an example")
        expect(page.get_by_role("tabpanel")).to_contain_text("go into the handler's file")
        page.get_by_label("Name of the example").fill(name)
        page.keyboard.press("Enter")
        expect(ann.notices).to_contain_text(f"Pinned “{name}”")

    def row(name):
        return page.get_by_role("tabpanel").get_by_role("listitem").filter(has_text=name)

    page.goto(f"/editor/passes/{Pass.objects.get(ticket=orders.closed).pk}/")
    pin("<b>Real</b>")
    ann.open().tab("Try it")
    ann.press("Run")
    pin("Tried")
    expect(ann.result).to_contain_text("It moved the ticket to BOOKED.")
    ann.tab("Scenarios")
    page.get_by_text("When an action is stale or fails").click()
    ann.press("return-declined-to-booked is stale")
    ann.press("Pin as an example")
    ann.tab("Examples")
    expect(page.get_by_role("tabpanel")).to_contain_text("All 3 examples hold.")
    ann.press("Tried")
    assert "close" in ann.dimmed() and "return" not in ann.dimmed()

    examples = json.loads(ann.export())["usher"]["examples"]
    draft = json.loads(closes_first()) | {"usher": {"examples": examples}}
    ann.import_file(json.dumps(draft))
    expect(row("<b>Real</b>")).to_contain_text("It would now not ask for return-declined-to-booked")
    ann.press("Publish…")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("5 tickets would or might be treated differently")
    expect(dialog.get_by_role("link", name=str(orders.overdue), exact=True)).to_be_visible()
    expect(dialog.get_by_role("button", name="Publish")).to_be_disabled()
    ann.press("Cancel")

    row("<b>Real</b>").get_by_role("button", name="Accept the new result").click()
    row("is stale").get_by_role("button", name="Remove").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("All 2 examples hold.")
    row("Tried").get_by_role("button", name="Rename").click()
    page.get_by_label("New name").fill("Returns")
    page.keyboard.press("Enter")
    expect(row("Returns")).to_contain_text("holds")
    ann.press("Publish…")
    ann.press("Publish")
    expect(ann.notices).to_contain_text("Published v2")
    assert ann.complaints == []


def test_a_released_pin_is_kept_as_it_is_and_new_or_accepted_ones_are_data(editor_for):
    action = "return-declined-to-booked"
    ann = editor_for(member_of("Publisher")).open()
    page, panel = ann.page, ann.page.get_by_role("tabpanel")
    released = {
        "kind": "scenario",
        "name": "Released",
        "given": {action: "stale"},
        "steps": [{"action": action, "result": "stale"}],
        "ending": "stale",
    }

    def examples():
        return json.loads(ann.export())["usher"]["examples"]

    def pin(scenario):
        ann.tab("Scenarios")
        page.get_by_text("When an action is stale or fails").click()
        ann.press(scenario)
        ann.press("Pin as an example")

    ann.import_file(extend_annex(ann.export(), "examples", released))
    expect(ann.saved).to_have_text("Draft saved")  # Or the dialog would find nothing to publish.
    ann.press("Publish…")
    ann.press("Publish")
    expect(ann.notices).to_contain_text("Published v2")

    ann.open()
    pin(f"{action} is stale")
    expect(ann.notices).to_contain_text("This is pinned already, as “Released”.")
    ann.press(f"{action} fails")
    ann.press("Pin as an example")
    expect(ann.notices).to_contain_text(f"Pinned “{action} fails")
    old, new = examples()
    assert old == released
    assert new["given"] == [{"kind": "action", "about": action, "answer": "error"}]
    ann.press("Publish…")
    expect(page.get_by_role("dialog")).to_contain_text("All 2 examples hold.")
    expect(page.get_by_role("dialog")).not_to_contain_text("Changed or removed")
    ann.press("Publish")
    expect(ann.notices).to_contain_text("Published v3")

    ann.open()
    pin(f"{action} fails")
    expect(ann.notices).to_contain_text("This is pinned already")

    ann.import_file(extend_annex(closes_first(), "examples", released))
    ann.tab("Examples")
    ann.press("Accept the new result")
    expect(panel).to_contain_text("The example holds.")
    (accepted,) = examples()
    assert [each["kind"] for each in accepted["given"]] == ["deadline", "action"]
    assert ann.complaints == []


def test_an_author_pins_every_scenario_and_a_changed_duration_breaks_them(editor_for):
    ann = editor_for(member_of("Publisher")).open()
    panel = ann.page.get_by_role("tabpanel")
    released = {
        "kind": "scenario",
        "name": "Released",
        "given": {RETURN: "refused"},
        "steps": [{"action": RETURN, "result": "refused"}],
        "ending": "deferred",
    }
    blocks = build.handler(build.attempt(RETURN), build.defer(3600), queue=DECLINED_QUEUE)
    ann.import_file(extend_annex(blocks, "examples", released))
    ann.tab("Scenarios")
    ann.press("Pin all")
    expect(ann.notices).to_contain_text("Pinned 3 scenarios. Some earlier pins do not cover values")
    ann.press("Pin all")
    expect(ann.notices).to_contain_text("Every scenario is pinned already.")

    ann.tab("Examples")
    expect(panel).to_contain_text("This pin does not cover values")
    ann.press("Renew")
    expect(panel).to_contain_text("All 4 examples hold.")
    expect(panel).not_to_contain_text("does not cover values")

    ann.retype("3600", "36000000")
    expect(panel).to_contain_text("deferred by 36000000 s, where the example is deferred by 3600 s")
    ann.press("Accept the new result")
    expect(panel).to_contain_text("All 4 examples hold.")

    ann.import_file(json.dumps(json.loads(ann.export()) | json.loads(closes_first())))
    panel.get_by_role("button", name="Accept all").click()
    expect(panel).to_contain_text("All 4 examples hold.")
    assert ann.complaints == []
