"""Comparing, exporting and rolling back, and what History tells of them."""

import json
import re

import pytest
from django.utils import timezone

from tests.codegen import build
from tests.support import publishing
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.loans import FIRST, SECOND
from tests.support.orders import DECLINED_QUEUE
from tests.tickets.editor.conftest import Author, declined
from tickets.editor.differences import difference
from tickets.models import Note, Queue, Version
from tickets.publishing import reverting, versions

pytestmark = on_sqlite


@pytest.fixture
def second(database):
    return publishing.publish(declined("second"), name="declined")


def story(author):
    return [(each["kind"], each["number"], each["note"]) for each in author.get("history").json()]


def sections(preview):
    return {s["title"]: "\n".join(line["text"] for line in s["lines"]) for s in preview["sections"]}


def rewrite_first(workspace):
    """As if an earlier release, or an earlier ticket type, had let this be published as v1."""
    Version.objects.filter(queue=DECLINED_QUEUE, number=1).update(workspace=workspace)


def test_a_rollback_shows_its_difference_and_is_in_history_with_its_note(clock, publisher, second):
    preview = publisher.post("roll-back/preview", number=1).json()
    assert (preview["active"], preview["blocked"], preview["replayable"]) == (2, False, True)
    assert '+    ticket.reason("return_to_booked")' in sections(preview)["Python"]
    assert "None gained" in sections(preview)["Capabilities"]

    # The clock stands still, so it is not what orders these.
    publisher.post("roll-back", number=1, active=2, note="Too soon")
    publishing.publish(declined("third"), name="declined")
    assert story(publisher) == [
        ("publish", 3, ""),
        ("activate", 1, "Too soon"),
        ("publish", 2, ""),
        ("publish", 1, ""),
    ]
    assert publisher.get("history").json()[1]["credit"] == "by user:publisher"


def test_a_second_click_rolls_back_no_second_time(publisher, second):
    answers = [publisher.post("roll-back", number=1, active=seen) for seen in (2, 2, 1)]
    assert [each.status_code for each in answers] == [200, 200, 200]
    assert Note.objects.filter(action="activate").count() == 1
    assert publisher.post("roll-back/preview", number=1).json()["blocked"]


def test_a_rollback_that_the_first_release_recorded_is_in_history(publisher, second):
    old = {"action": "activate", "arguments": {"version": 1}, "actor": "user:publisher"}
    Note.objects.create(queue_id=DECLINED_QUEUE, at=timezone.now(), **old)
    Note.objects.create(queue_id=DECLINED_QUEUE, at=timezone.now(), action="pause")
    assert story(publisher) == [("activate", 1, ""), ("publish", 2, ""), ("publish", 1, "")]


def test_history_follows_the_numbers_that_a_rename_changes(clock, loans):
    old, new = (f"loan:{names['status']}" for names in (FIRST, SECOND))
    reverting.withdraw(old, author="test")
    # A release without `was=` has published under the new name.
    Version.objects.create(
        queue=Queue.objects.create(name=new), number=1, capabilities=[], created_at=clock.now
    )
    loans.deploy(FIRST, SECOND)
    withdrawal, version, _ = versions.history(new)
    assert (withdrawal.arguments, version.number) == ({"version": 2}, 2)


def test_the_active_version_is_in_history_however_old(publisher, second, monkeypatch):
    monkeypatch.setattr(versions, "HISTORY", 1)
    publisher.post("roll-back", number=1, active=2)
    assert publisher.get("history").json()[-1]["active"]


def test_a_mistake_in_a_version_does_not_block_going_back_to_it(publisher, second):
    empty = build.block("controls_if", DO0=(build.defer(1),))
    rewrite_first(build.handler(empty, build.defer(2), queue=DECLINED_QUEUE))
    preview = publisher.post("roll-back/preview", number=1).json()
    tones = {line["tone"] for each in preview["sections"] for line in each["lines"]}
    assert not preview["blocked"] and "error" not in tones
    assert "In “if" in sections(preview)["Take care"] and "Examples" not in sections(preview)
    assert publisher.post("roll-back", number=1, active=2).status_code == 200


def test_a_version_that_cannot_run_is_refused_with_the_reason(publisher, second):
    rewrite_first(declined().replace('"close-declined"', '"gone"'))
    preview = publisher.post("roll-back/preview", number=1).json()
    assert preview["blocked"] and "gone" in "".join(sections(preview).values())
    assert publisher.post("roll-back", number=1, active=2).status_code == 400
    assert versions.active(DECLINED_QUEUE) == second


def test_support_compares_any_two_versions_and_exports_one(second):
    support = Author(member_of("Support"))
    page = support.client.get(f"{support.root}compare/?old=2&new=1").text
    data = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page)[1])["difference"]
    assert [(each["kind"], each["new"]) for each in data["blocks"]] == [("changed", "reason")]
    assert {"text": '-    ticket.reason("second")', "tone": "removed"} in data["python"]
    for query in ("", "old=1&new=9", "old=1&new=x", f"old=1&new={10**30}"):
        assert support.client.get(f"{support.root}compare/?{query}").status_code == 404

    file = support.client.get(f"/editor/versions/{second.pk}/export/")
    assert (file.text, file["Content-Disposition"]) == (
        second.workspace,
        'attachment; filename="declined.json"',
    )


def test_a_workspace_that_does_not_compile_differs_by_its_blocks(database):
    broken = declined().replace('"close-declined"', '"gone"')
    why, change = difference(declined(), broken, ("v1", "The draft")).python
    assert why.text.startswith("The draft does not compile") and change.text.startswith("Changed")
    assert difference("{", declined(), ("The file", "v1")).blocks == []
