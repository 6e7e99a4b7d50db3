"""The Python tab's routes, and what becomes of text that is not applied."""

import json
import random

import pytest
from django.contrib.auth.models import Permission

from codegen.annex import extend_annex, read_annex, with_annex
from codegen.limits import MAX_BYTES
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE as QUEUE
from tests.tickets.editor.conftest import Author, declined
from tickets.declaring import registry
from tickets.editor import completion
from tickets.models import ReviewRequest, Revision
from tickets.publishing import drafts, revisions, service, unapplied, versions
from tickets.publishing.obstacles import HasUnapplied

pytestmark = [on_sqlite, pytest.mark.usefixtures("database")]

BROKEN = ('"close-declined"', '"close-decline"')


def python_of(workspace):
    return service.compile_for(QUEUE, workspace).python


def edit(old, new, workspace=None):
    """What the page sends after `old` is typed over in the active version's Python."""
    begun = python_of(declined())
    assert old in begun
    return {
        "text": begun.replace(old, new),
        "begun_from": begun,
        "workspace": workspace or declined(),
    }


def with_text(text):
    return with_annex(declined(), "unapplied", [{"text": text, "begun_from": "before\n"}])


def save(who, workspace, revision, tab="a"):
    return who.post("save", workspace=workspace, revision=revision, base=1, tab=tab)


@pytest.mark.parametrize(
    "old, new, line, words",
    [
        (*BROKEN, 16, '"close-declined"'),
        ("await ticket.require", "ticket.require", 16, "await"),
        ("else:", "else", 17, "Python"),
    ],
)
def test_an_error_is_told_at_its_line_and_nothing_is_applied(publisher, old, new, line, words):
    first = publisher.post("python/check", **edit(old, new)).json()["diagnostics"][0]
    assert (first["severity"], first["line"]) == ("error", line)
    assert words in first["message"] + first["suggestion"]
    for route in ("python/apply", "python/import"):
        refused = publisher.post(route, **edit(old, new))
        assert refused.status_code == 400 and refused.json()["detail"].startswith(f"Line {line}: ")


@pytest.mark.parametrize(
    "text",
    ['QUEUE = "service_request:BOOKED"\nasync def handle(ticket):\n    pass\n', "print(1)\n", ""],
)
def test_text_that_is_not_this_queues_handler_is_refused(publisher, text):
    (only,) = publisher.post("python/check", text=text).json()["diagnostics"]
    assert only["line"] and f"this editor is for {QUEUE}" in only["message"]
    assert publisher.post("python/import", text=text, workspace=declined()).status_code == 400


def test_text_is_not_applied_over_block_changes_until_it_has_them(publisher):
    asked = edit("ticket.defer(", "ticket.defer(2 * ", declined("drawn"))
    assert publisher.post("python/apply", **asked).json()["code"] == "blocks_changed"
    asked |= publisher.post("python/catch-up", **asked).json()
    applied = publisher.post("python/apply", **asked).json()
    python = python_of(applied["workspace"])
    assert '"drawn"' in python and "defer(2 * " in python
    assert applied["checked"]["python"] == python


def test_a_line_that_was_changed_both_ways_must_be_chosen(publisher):
    asked = edit("return_to_booked", "typed", declined("drawn"))
    asked |= publisher.post("python/catch-up", **asked).json()
    assert asked["clashes"] == 1 and '"typed"' in asked["text"] and '"drawn"' in asked["text"]
    assert publisher.post("python/apply", **asked).json()["detail"].startswith("Line 10: ")


def test_catching_up_keeps_every_line_that_either_side_added():
    dice = random.Random(1)
    base = [f"line {n}" for n in range(8)]

    def edited(who):
        lines = list(base)
        for n in range(dice.randrange(4)):
            at = dice.randrange(len(lines) + 1)
            lines[at : at + dice.randrange(2)] = [f"{who} {n}"] * dice.randrange(2)
        return lines

    for _ in range(300):
        mine, theirs = edited("typed"), edited("drawn")
        typed = unapplied.Unapplied("\n".join(mine), "\n".join(base))
        text, clashes = unapplied.caught_up(typed, "\n".join(theirs))
        added, kept = {*mine, *theirs} - {*base}, {*mine} & {*theirs}
        assert {*text.splitlines()} >= added | kept
        assert clashes or sorted(text.splitlines()) == sorted(added | kept)


def test_blocks_with_errors_take_a_file_but_no_edit(publisher):
    pin = {"check": "dead_end", "about": "DECLINED", "reason": "meant"}
    broken = extend_annex(declined().replace(*BROKEN), "acknowledged", pin)
    asked = edit("return_to_booked", "café", broken)
    for route in ("python/apply", "python/catch-up"):
        assert "have errors" in publisher.post(route, **asked).json()["detail"]
    file = f"# coding: latin-1\n{asked['text']}".replace("\n", "\r\n").encode("latin-1")
    text = publisher.post("python/decode", file).json()["text"]
    imported = publisher.post("python/import", text=text, workspace=broken).json()["workspace"]
    assert "café" in python_of(imported) and read_annex(imported, "acknowledged", object) == [pin]


def test_bad_requests_are_refused_with_their_cause(publisher):
    assert publisher.post("python/decode", b"#" * (MAX_BYTES + 1)).json()["code"] == "too_large"
    assert publisher.post("python/decode", b"x = '\xff'").json()["code"] == "has_errors"
    assert publisher.post("python/check", text=1).json()["code"] == "bad_request"
    asked = edit("return_to_booked", "x", "not JSON")
    assert publisher.post("python/import", **asked).json()["code"] == "has_errors"
    assert publisher.post("python/check", text="\0").json()["diagnostics"][0]["severity"] == "error"


def test_someone_who_may_only_publish_sees_errors_and_changes_nothing(database):
    user = member_of()
    user.user_permissions.add(Permission.objects.get(codename="publish_handler"))
    reader = Author(user)
    asked = edit(*BROKEN)
    assert reader.post("python/check", **asked).status_code == 200
    for route in ("apply", "catch-up", "decode", "import"):
        assert reader.post(f"python/{route}", **asked).status_code == 403


def test_unapplied_text_is_shared_and_no_stale_page_saves_over_it(publisher):
    other, text = Author(member_of("Handler author", name="other")), "def (\0 \u2028 😀"
    save(publisher, with_text(text), 0)
    theirs = other.get("draft").json()["workspace"]
    assert unapplied.of(theirs).text == text
    assert save(other, declined("stale"), 0, "b").json()["code"] == "conflict"
    shown = other.post("difference", old=theirs, new=declined(), names=["It", "Mine"], revision=1)
    assert "It has Python that is typed and not applied" in shown.text and "😀" in shown.text
    back = other.post("replace", kind="discard", revision=1, tab="b").json()["back"]
    other.post("replace", kind="restore", source=back, revision=2, tab="b")
    assert unapplied.of(drafts.opened(QUEUE).workspace).text == text


def test_the_last_state_of_typed_text_is_never_thinned_out(publisher, monkeypatch):
    monkeypatch.setattr(revisions, "RECENT", 1)
    monkeypatch.setattr(revisions, "SPAN_SECONDS", 10**10)
    for revision, workspace in enumerate(
        [with_text("fir"), with_text("first"), declined("a"), declined("b")]
    ):
        save(publisher, workspace, revision)
    kept = [unapplied.of(each.workspace) for each in Revision.objects.order_by("pk")]
    assert [each and each.text for each in kept] == ["first", None]


def test_unapplied_text_stops_a_publish_and_a_submission(publisher):
    workspace = with_text("half a thought")
    save(publisher, workspace, 0)
    preview = publisher.post("preview", workspace=workspace, revision=1).json()
    assert preview["blocked"] and "not applied" in json.dumps(preview["sections"])
    for route in ("publish", "submit"):
        assert (
            "not applied" in publisher.post(route, workspace=workspace, active=1, revision=1).text
        )
    (found,) = service.publish([service.Submission(workspace)], service.COMMAND, author="command")
    assert isinstance(found.obstacles[0], HasUnapplied)
    assert versions.active(QUEUE).number == 1 and not ReviewRequest.objects.exists()


def test_text_that_is_typed_during_a_review_outlives_its_publish(publisher):
    submitted = declined("asked")
    save(publisher, submitted, 0)
    pk = publisher.post("submit", workspace=submitted, active=1, revision=1).json()["request"]
    save(publisher, with_annex(submitted, "unapplied", [{"text": "more", "begun_from": ""}]), 1)
    seen = {"seen": {QUEUE: {"active": 1, "revision": 2}}}
    done = publisher.client.post(f"/editor/reviews/{pk}/publish/", seen, "application/json")
    assert done.status_code == 200 and not unapplied.of(versions.active(QUEUE).workspace)
    assert unapplied.of(drafts.opened(QUEUE).workspace).text == "more"


def test_completion_offers_what_this_status_has():
    offers = completion.offers(registry.contract(), QUEUE)
    members = {each.name: each for each in offers["members"]}
    assert "close-declined" in offers["names"][members["ticket.require"].parameters[0].picks]
    assert all(offers["names"][each.needs] for each in members.values() if each.needs)
