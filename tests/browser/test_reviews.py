"""Two people in Chromium: review, and a publisher's stale tab."""

import pytest
from playwright.sync_api import expect

from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE
from tests.support.publishing import publish
from tickets.publishing import versions

pytestmark = on_sqlite


@pytest.fixture
def author(editor_for):
    return editor_for(member_of("Handler author", name="author"))


@pytest.fixture
def publisher(editor_for):
    return editor_for(member_of("Publisher", name="publisher"))


def test_a_draft_goes_through_review_to_live_under_both_names(author, publisher):
    page, dialog = publisher.page, publisher.page.get_by_role("dialog")

    def submit_and_open(note):
        author.press("Submit…")
        author.page.get_by_role("dialog").get_by_label("Note").fill(note)
        author.press("Submit for review")
        expect(author.notices).to_contain_text(note)
        page.goto("/admin/")
        page.get_by_label("Waiting for review").get_by_role("link", name=DECLINED_QUEUE).click()
        publisher.press("Review…")
        expect(dialog).to_contain_text(note)

    author.open().retype("return_to_booked", "vague")
    submit_and_open("A shorter reason")
    expect(page.locator("#new .usher-changed")).to_have_count(1)
    expect(dialog.locator(".diff .added")).to_contain_text('ticket.reason("vague")')
    dialog.get_by_label("Comment").fill("Say who returned it")
    page.keyboard.press("Enter")
    publisher.press("Send back")
    expect(publisher.notices).to_contain_text("was sent back")

    expect(author.open().notices).to_contain_text("Say who returned it")
    author.retype("vague", "customer_returned")
    submit_and_open("It names the customer")
    expect(author.notices).not_to_contain_text("Say who")
    expect(dialog.locator(".replay .line").first).not_to_contain_text("Replaying")
    expect(dialog).not_to_contain_text("did not finish")
    dialog.get_by_role("button", name="Publish").dblclick()
    expect(publisher.notices).to_contain_text("was published by user:publisher")

    live = versions.active(DECLINED_QUEUE)
    assert (live.number, '"customer_returned"' in live.workspace) == (2, True)
    author.open().tab("History")
    credit = "drawn by user:author; published by user:publisher"
    expect(author.page.get_by_role("tabpanel")).to_contain_text(credit, ignore_case=True)
    assert author.complaints == publisher.complaints == []


def test_a_stale_tab_publishes_only_what_it_has_shown(author, publisher):
    dialog = publisher.page.get_by_role("dialog")

    def edit(old, new):
        author.retype(old, new)
        author.expect_python(new)
        expect(author.saved).to_have_text("Draft saved")

    author.open()
    edit("return_to_booked", "first")
    publisher.open()
    edit("first", "second")
    publisher.press("Publish…")
    expect(dialog).to_contain_text("user:author changed this draft")
    expect(dialog.locator(".diff .added")).to_contain_text('"second"')

    edit("second", "third")
    dialog.get_by_label("Note").fill("Agreed")
    publisher.press("Publish")
    expect(dialog.get_by_role("alert")).to_contain_text("is not as you saw it")
    assert versions.active(DECLINED_QUEUE).number == 1
    publisher.press("Look again")
    expect(dialog.locator(".diff .added")).to_contain_text('"third"')
    publisher.press("Publish")
    expect(publisher.notices).to_contain_text("Published v2")
    live = versions.active(DECLINED_QUEUE)
    assert ('"third"' in live.workspace, live.note) == (True, "Agreed")


def test_a_lost_answer_and_a_late_refusal_are_told_as_they_are(author, publisher):
    page, dialog = publisher.page, publisher.page.get_by_role("dialog")
    author.open().retype("return_to_booked", "first")
    author.press("Submit…")
    author.page.get_by_role("dialog").get_by_label("Note").fill("My reason")
    author.press("Submit for review")
    expect(author.notices).to_contain_text("My reason")

    page.route("**/publish/", lambda route: (route.fetch(), route.abort()), times=1)
    publisher.open().press("Publish…")
    expect(dialog).to_contain_text("My reason")
    dialog.get_by_label("Note").fill("Agreed")
    publisher.press("Publish")
    expect(dialog.get_by_role("alert")).to_contain_text("may have been done")
    publisher.press("Publish")
    expect(publisher.notices).to_contain_text("Published v2")
    publisher.tab("History")
    for line in ("My reason (user:author)", "Agreed (user:publisher)"):
        expect(page.get_by_role("tabpanel").get_by_text(line, exact=True)).to_be_visible()

    expect(author.open().notices).to_contain_text("was published by user:publisher")
    author.press("Dismiss")
    expect(author.notices).to_be_empty()

    held = []
    page.route("**/publish/", lambda route: held.append(route))
    publisher.retype("first", "second")
    publisher.press("Publish…")
    with page.expect_request("**/publish/"):
        publisher.press("Publish")
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    expect(publisher.notices).not_to_contain_text("Published v2")
    publish(versions.active(DECLINED_QUEUE).workspace.replace('"first"', '"theirs"'), "declined")
    held[0].continue_()
    expect(publisher.notices).to_contain_text("“Publish” failed. declined v3 became active")

    author.retype("first", "mine")
    expect(author.saved).to_have_text("Not saved")
    author.press("Submit…")
    expect(author.notices).to_contain_text("Nothing was submitted.")
