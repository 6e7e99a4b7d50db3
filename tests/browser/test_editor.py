"""Editing and try-it in Chromium."""

import re
from pathlib import Path

import pytest
from django.core.management import call_command
from playwright.sync_api import expect

import tickets
from tests.codegen import build, long
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE
from tests.support.sales import SALE_QUEUE, sales
from tickets.models import Draft, Version

pytestmark = on_sqlite


@pytest.fixture
def ann(editor_for):
    return editor_for(member_of("Publisher", name="ann"))


def saved_draft():
    return Draft.objects.get(queue=DECLINED_QUEUE).workspace


def test_blocks_and_python_follow_each_other_under_hashed_static_files(ann_hashed):
    ann, page = ann_hashed.open(), ann_hashed.page
    ann.click_line("close-declined")
    expect(ann.block("close")).to_have_class(re.compile("blocklySelected"))
    ann.block("recheck").get_by_text("defer by").click()
    marked, line = (
        page.locator(".python .marked"),
        page.locator(".ace_line_group", has_text="defer"),
    )
    assert marked.bounding_box()["y"] == pytest.approx(line.bounding_box()["y"], abs=2)

    page.keyboard.press("Delete")
    ann.expect_python("ticket.defer", present=False)
    expect(page.get_by_label("Problems")).to_contain_text("warning")
    expect(ann.saved).to_have_text("Draft saved")
    page.keyboard.press("Control+z")
    expect(ann.saved).to_have_text("No changes")
    assert saved_draft() == ""

    ann.retype("return_to_booked", "<img src=x>")
    ann.expect_python('ticket.reason("<img src=x>")')
    page.keyboard.press("Control+f")
    page.keyboard.type("has come")
    expect(page.locator(".blockly-ws-search-current")).to_have_count(1)
    page.get_by_placeholder("Search for blocks").fill("until")
    expect(page.locator(".blocklyToolboxFlyout .usher_defer_until")).to_be_visible()
    ann.press("Dark theme")
    expect(page.locator(".injectionDiv")).to_have_class(re.compile("usher-dark"))
    assert ann.complaints == []

    inline = "s => document.body.append(document.createRange().createContextualFragment(s))"
    page.evaluate(inline, "<script>window.ran = true</script>")
    assert page.evaluate("window.ran") is None


@pytest.fixture
def ann_hashed(settings, tmp_path, editor_for):
    settings.STATIC_ROOT, settings.WHITENOISE_USE_FINDERS = tmp_path, False
    settings.WHITENOISE_AUTOREFRESH = False
    settings.STATICFILES_FINDERS = ["django.contrib.staticfiles.finders.FileSystemFinder"]
    settings.STATICFILES_DIRS = [Path(tickets.__file__).with_name("static")]
    storage = "django.contrib.staticfiles.storage.ManifestStaticFilesStorage"
    settings.STORAGES = {"staticfiles": {"BACKEND": storage}}
    call_command("collectstatic", interactive=False, verbosity=0)
    for plain in (tmp_path / "usher/editor").rglob("*.js"):
        if len(plain.suffixes) == 1:
            plain.unlink()
    return editor_for(member_of("Publisher"))


def test_an_edit_made_while_the_dialog_is_on_its_way_is_what_gets_published(ann):
    ann.open().retype("return_to_booked", "first")
    held = []
    ann.page.route("**/preview/", lambda route: held.append(route), times=1)
    with ann.page.expect_request("**/preview/"):
        ann.page.get_by_role("button", name="Publish…").dblclick()
    ann.retype("first", "second")
    held[0].continue_()
    ann.press("Publish")
    expect(ann.notices).to_contain_text("Published v2")
    assert '"second"' in Version.objects.get(queue=DECLINED_QUEUE, number=2).workspace
    expect(ann.page.get_by_role("dialog")).to_have_count(0)


def test_a_long_process_is_tried_pass_by_pass(ann):
    workspace = long.handler(
        long.once("ask", long.send(item="chair")),
        long.wait_for("reserved", deadline=long.entered_plus(600), timeout=build.require("reject")),
        long.remember("shelf", long.payload("reserved.shelf")),
        long.outside("ship", error=build.require("reject", id="on_error")),
        long.spawn(long.answer("ship.parcel.number")),
        long.wait_children(),
        build.require("finish"),
        beside=[build.block("usher_on_cancel", id="on_cancel", DO=build.require("reject"))],
    )
    with sales():
        ann.open(SALE_QUEUE).import_file(workspace)
        expect(ann.saved).to_have_text("Draft saved")
        ann.tab("Try it")
        ann.press("Run")
        expect(ann.result).to_contain_text("It waits for the event reserved")
        expect(ann.result).to_contain_text('Send reserve with {"item":"chair"}.')
        assert "on_cancel" in ann.dimmed()
        start = ann.field("Clock (UTC)").input_value()

        ann.press("Add reserved")
        ann.field("reserved.shelf").fill("B7")
        ann.choose("ship", "fails, and may be retried")
        ann.press("Run the next pass")
        expect(ann.result).to_contain_text('Remember “shelf” as "B7".')
        expect(ann.result).to_contain_text("due again in 1 second")
        expect(ann.result).not_to_contain_text("Send reserve")
        assert ann.field("Clock (UTC)").input_value() == start

        ann.choose("ship", "succeeds")
        ann.field("ship.parcel.number").fill("41")
        ann.press("Run the next pass")
        expect(ann.result).to_contain_text("The call ship, at attempt 2, succeeded.")
        expect(ann.result).to_contain_text("Spawn 1 child of type line.")
        assert ann.field("Clock (UTC)").input_value() > start

        ann.field("children.ended").fill("1")
        ann.press("Run the next pass")
        expect(ann.result).to_contain_text("It moved the ticket to DONE.")

        ann.press("Start over")
        ann.press("Add reserved")
        ann.choose("ship", "answers: conflict")
        ann.press("Run")
        expect(ann.result).to_contain_text("It moved the ticket to REJECTED.")
        expect(ann.block("on_error")).to_have_class(re.compile("usher-last"))
    assert ann.complaints == []


def test_mistakes_are_marked_on_their_blocks_and_stop_a_publish(ann):
    page, say = ann.open().page, build.say
    dead = build.if_(False, (say("never", id="dead"),))
    body = dead, build.defer(build.calc(60, "MULTIPLY", (), id="times"))
    endless = build.if_(build.block("usher_is_due", TIME=long.NOW), (build.forever(id="loop"),))
    ann.import_file(build.handler(endless, *body, queue=DECLINED_QUEUE))
    problems = page.get_by_label("Problems")
    expect(problems.locator("li.error")).to_contain_text(["socket is empty", "no way out"])
    expect(problems.locator("li.warning")).to_contain_text(["never runs"])
    marked = page.locator(".usher-wrong").evaluate_all("all => all.map(b => b.dataset.id)")
    assert sorted(marked) == ["loop", "times"]
    ann.expect_python("60 * 0")
    ann.tab("Scenarios")
    for words, buttons in {"never runs": 1, "no way out": 0}.items():
        finding = page.locator(".finding", has=page.get_by_role("heading", name=words))
        expect(finding).to_be_visible()
        expect(finding.get_by_role("button", name="Acknowledge…")).to_have_count(buttons)
    finding.get_by_role("button", name="Show the block").click()
    expect(ann.block("loop")).to_have_class(re.compile("blocklySelected"))
    ann.press("Publish…")
    expect(page.get_by_role("dialog")).to_contain_text("Its second socket is empty.")
    expect(page.get_by_role("button", name="Publish", exact=True)).to_be_disabled()
