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
from tests.support.waiting import wait_for
from tickets.models import Draft, Presence, Version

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


def look(editor):
    """Has the page ask what is new, as it does when its window comes to the front."""
    editor.page.evaluate("dispatchEvent(new Event('focus'))")


def restore(editor, words):
    editor.tab("Revisions")
    editor.page.get_by_role("listitem").filter(has_text=words).get_by_role("button").click()
    editor.tab("Python")


def test_two_authors_in_conflict_both_keep_their_work(ann, editor_for):
    bob = editor_for(member_of("Handler author", name="bob")).open()
    ann.open().retype("return_to_booked", "by_ann")
    expect(ann.page.locator("#others")).to_have_text("Also open: user:bob")
    expect(ann.saved).to_have_text("Draft saved")
    bob.retype("return_to_booked", "by_bob")
    expect(bob.notices).to_contain_text(re.compile("user:ann changed this draft.*is revision 1"))
    bob.press("Show the difference")
    expect(bob.page.get_by_role("dialog")).to_contain_text(re.compile("- .*by_ann.*[+] .*by_bob"))
    bob.press("Close")

    ann.retype("by_ann", "more_by_ann")
    wait_for(lambda: "more_by_ann" in saved_draft())
    bob.press("Keep mine")
    expect(bob.notices).to_contain_text("theirs is revision 2")
    assert "more_by_ann" in saved_draft()
    bob.press("Keep mine")
    expect(bob.saved).to_have_text("Draft saved")

    ann.retype("more_by_ann", "unsaved_by_ann")
    expect(ann.saved).to_have_text("Not saved")
    ann.page.get_by_role("button", name="Load theirs").dblclick()
    ann.expect_python("by_bob")
    assert "by_bob" in saved_draft()

    # With a new page, only the server can have kept them.
    restore(ann.open(), "set unsaved changes aside")
    ann.expect_python("unsaved_by_ann")
    restore(ann, "Revision 2")
    ann.expect_python("more_by_ann")
    ann.tab("Revisions")
    with ann.page.expect_popup() as popup:
        ann.page.get_by_role("link", name="Revision 3").click()
    expect(popup.value.get_by_role("tabpanel")).to_contain_text('+    ticket.reason("by_bob")')
    expect(popup.value.locator("#new .usher-changed")).to_have_count(1)

    bob.page.goto("about:blank")
    wait_for(lambda: not Presence.objects.filter(user="user:bob").exists())
    look(ann)
    expect(ann.page.locator("#others")).to_be_hidden()


def test_stale_tabs_and_double_clicks_lose_nothing_and_are_told_the_truth(ann, editor_for):
    bob = editor_for(member_of("Handler author", name="bob"))
    bob.page.route("**/presence/", lambda route: route.abort())
    bob.open()
    ann.open().retype("return_to_booked", "by_ann")
    expect(ann.saved).to_have_text("Draft saved")
    for write in (lambda: bob.press("Discard draft"), lambda: bob.import_file(XML)):
        write()
        expect(bob.notices).to_contain_text(re.compile("(discarded|it was). user:ann changed"))
        expect(bob.saved).to_have_text("Out of date")
        bob.press("Dismiss")
    assert "by_ann" in saved_draft()
    bob.page.unroute("**/presence/")
    bob.press("Load theirs")
    bob.expect_python("by_ann")

    bob.page.get_by_role("button", name="Discard draft").dblclick()
    expect(bob.notices).to_contain_text("The draft is discarded.")
    look(ann)
    expect(ann.notices).to_contain_text("user:bob discarded this draft")
    ann.expect_python("by_ann")
    bob.page.get_by_role("button", name="Take it back").dblclick()
    expect(bob.notices).to_contain_text("The draft is as it was before.")
    assert "by_ann" in saved_draft()
    look(ann)
    expect(ann.saved).to_have_text("Draft saved")

    ann.press("Publish…")
    ann.press("Publish")
    expect(ann.notices).to_contain_text("Published v2")
    look(bob)
    expect(bob.notices).to_contain_text("user:ann published this draft as v2")
    bob.retype("by_ann", "by_bob")
    expect(bob.saved).to_have_text("Draft saved")
    expect(bob.page.locator("#active")).to_have_text("v2 is active")
    bob.import_file(shipped())
    expect(bob.page.locator("#active")).to_have_text("From v1, but v2 is active")


def test_the_browser_lays_a_workspace_out_as_the_server_does(ann):
    root = Path(__file__).parents[2]
    files = [*root.glob("blocks/workspaces/*.json"), *root.glob("backend/**/workspaces/*.json")]
    numbers = [0.0, -0.0, 1e-7, 1.5e-5, 1e-4, 0.1, 2.0**53 + 2, 1e16, -1.5e300, 5e-324, 10**30]
    keys = ["DO10", "IF2", "DO2", "9", "", "\uffff", "\U0001f600", "__proto__", "a", "ab", "block"]
    odd = dict.fromkeys(keys, numbers) | {"next": {"block": 1}, "s": "\ud800\x7f\x1f\n\u2028é"}
    texts = [json.dumps(json.loads(each.read_text()), sort_keys=True) for each in files]
    texts += [json.dumps(odd | {"e": [{}, [], None, {"block": {}}]}), "[" * 60 + "1e999" + "]" * 60]
    laid_out = ann.open().page.evaluate(
        "async (texts) => texts.map((await import('/static/usher/editor/layout.js')).canonical)",
        texts,
    )
    assert len(files) > 25 and laid_out == [canonical(text) for text in texts]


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
    assert ann.export() == canonical(shipped().replace("return_to_booked", "offline"))
    # A page saves as it is left, and by then Chromium may have stopped playing offline for it.
    page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError('Offline')); }")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    page.goto("about:blank")
    assert asked == ["beforeunload"]
    page.context.set_offline(False)
    ann.open()
    expect(ann.notices).to_contain_text("Your unsaved changes are back")
    ann.expect_python("offline")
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
    ann.expect_python("edited")
    below_a_function = build.define("f") | {"next": {"block": build.say("x")}}
    misfit = build.handler(build.defer(1), beside=[below_a_function], queue=DECLINED_QUEUE)
    for content, why in (
        (mine[:-9], "not valid JSON"),
        (mine.replace("usher_reason", "usher_raeson"), 'Did you mean "usher_reason"'),
        (mine.replace('"ACTION"', '"action"'), "Nothing is picked"),
        (build.long_stack(3000), "at most 500 blocks in one stack"),
        (misfit, "Blockly cannot draw it"),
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
    ann.expect_python('None:\n    await ticket.require("close-declined")')
    ann.import_file(mine.replace('"close-declined"', '"close-decline"'))
    expect(ann.page.get_by_label("Problems")).to_contain_text('Did you mean "close-declined"?')
    expect(ann.block("close")).to_have_class(re.compile("usher-wrong"))
    ann.press("Publish…")
    expect(ann.page.get_by_role("button", name="Publish", exact=True)).to_be_disabled()
    ann.press("Cancel")
    ann.press("Discard draft")
    expect(ann.saved).to_have_text("No changes")
    ann.expect_python("edited")
