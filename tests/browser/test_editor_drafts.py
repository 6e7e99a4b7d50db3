"""Drafts and files in Chromium."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from codegen.canonical import canonical
from tests.codegen import build
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.editor import log_in
from tests.support.orders import DECLINED_QUEUE
from tickets.models import Draft, Version

pytestmark = on_sqlite

XML = """<xml xmlns="https://developers.google.com/blockly/xml">
<block type="usher_handler"><field name="QUEUE">service_request:DECLINED</field>
<statement name="DO"><block type="usher_require"><field name="ACTION">close-declined</field>
</block></statement></block></xml>"""


@pytest.fixture
def ann(editor_for):
    return editor_for(member_of("Publisher", name="ann"))


def shipped():
    return Version.objects.get(queue=DECLINED_QUEUE, number=1).workspace


def saved_draft():
    return Draft.objects.get(queue=DECLINED_QUEUE).workspace


def test_two_authors_never_overwrite_each_other_silently(ann, editor_for):
    bob = editor_for(member_of("Handler author", name="bob")).open()
    ann.open().retype("return_to_booked", "by_ann")
    expect(ann.saved).to_have_text("Draft saved")
    bob.retype("return_to_booked", "by_bob")
    expect(bob.notices).to_contain_text("user:ann changed this draft")
    assert "by_ann" in saved_draft()
    bob.press("Keep mine")
    expect(bob.saved).to_have_text("Draft saved")

    ann.retype("by_ann", "again_by_ann")
    ann.press("Load theirs")
    expect(ann.python).to_contain_text("by_bob")
    expect(ann.saved).to_have_text("Draft saved")
    assert "by_bob" in saved_draft()
    ann.press("Take it back")
    expect(ann.python).to_contain_text("again_by_ann")

    bob.press("Review…")
    expect(bob.page.get_by_role("dialog")).to_contain_text("Ask a publisher")
    expect(bob.page.get_by_role("button", name="Publish")).to_have_count(0)

    ann.press("Publish…")
    ann.press("Publish")
    expect(ann.notices).to_contain_text("Published v2")
    bob.press("Close")
    bob.tab("History")
    expect(bob.page.locator("#active")).to_have_text("From v1, but v2 is active")


def test_a_draft_that_cannot_be_drawn_can_still_be_exported(ann):
    tall = canonical(build.long_stack(600))
    Draft.objects.create(queue_id=DECLINED_QUEUE, workspace=tall, revision=1)
    ann.page.goto(f"/editor/handlers/{DECLINED_QUEUE}/")
    expect(ann.notices).to_contain_text("an edit here replaces its draft")
    with ann.page.expect_download() as download:
        ann.press("Export it")
    assert Path(download.value.path()).read_text() == tall == saved_draft()


def test_a_lost_connection_a_reload_and_an_expired_login_lose_no_work(editor_for):
    user = member_of("Handler author")
    ann = editor_for(user).open()
    page = ann.page
    page.context.set_offline(True)
    ann.retype("return_to_booked", "offline")
    expect(ann.notices).to_contain_text("cannot be reached")
    # A page saves as it is left, and by then Chromium may have stopped playing offline for it.
    page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError('Offline')); }")
    page.goto("about:blank")
    page.context.set_offline(False)
    ann.open()
    expect(ann.notices).to_contain_text("Your unsaved changes are back")
    expect(ann.python).to_contain_text("offline")
    expect(ann.saved).to_have_text("Draft saved")

    page.context.clear_cookies()
    ann.retype("offline", "logged_out")
    expect(page.get_by_role("link", name="Log in again")).to_be_visible()
    assert "offline" in saved_draft()
    log_in(page.context, page.url.partition("/editor")[0], user)
    expect(ann.saved).to_have_text("Draft saved")
    assert "logged_out" in saved_draft()
    assert page.evaluate("localStorage.length") == 0


def test_files_go_in_and_out_whole_and_a_bad_one_replaces_nothing(ann):
    assert ann.open().export() == canonical(shipped())
    extras = {"examples": [{"name": "é", "inputs": {"n": 1.5}}], "x-team": None}
    mine = json.dumps(json.loads(shipped()) | extras)
    ann.import_file(mine.encode("utf-16"))
    expect(ann.saved).to_have_text("Draft saved")
    assert ann.export() == canonical(mine)

    ann.open().retype("return_to_booked", "edited")
    expect(ann.python).to_contain_text("edited")
    after_defer = build.handler(build.defer(1), build.say("x"), queue=DECLINED_QUEUE)
    for content, why in (
        (mine[:-9], "not valid JSON"),
        (mine.replace("usher_reason", "usher_raeson"), 'Did you mean "usher_reason"'),
        (mine.replace('"ACTION"', '"action"'), "Nothing is picked"),
        (build.long_stack(3000), "at most 500 blocks in one stack"),
        (after_defer, "Blockly cannot draw it"),
        (XML[:-20], "not valid XML"),
        (XML.replace('"ACTION"', '"ACT"'), "Part of it would be lost"),
        ("<html></html>", "no blocks"),
    ):
        ann.import_file(content)
        expect(ann.notices).to_contain_text(why)
    ann.press("Publish…")
    ann.press("Publish")
    expect(ann.notices).to_contain_text("Published v2")
    edited = ann.export()
    assert edited == Version.objects.get(queue=DECLINED_QUEUE, number=2).workspace
    assert '"edited"' in edited and json.loads(edited).items() >= extras.items()

    ann.import_file(XML, "old.xml")
    expect(ann.python).to_contain_text('None:    await ticket.require("close-declined")')
    ann.import_file(mine.replace('"close-declined"', '"close-decline"'))
    expect(ann.page.get_by_label("Problems")).to_contain_text('Did you mean "close-declined"?')
    expect(ann.block("close")).to_have_class(re.compile("usher-wrong"))
    ann.press("Publish…")
    expect(ann.page.get_by_role("button", name="Publish", exact=True)).to_be_disabled()
    ann.press("Cancel")
    ann.press("Discard draft")
    expect(ann.saved).to_have_text("No changes")
    expect(ann.python).to_contain_text("edited")
