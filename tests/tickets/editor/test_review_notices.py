"""What people are told of a review, of what a publish undoes, and on their second try."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.codegen import build
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE
from tests.support.publishing import publish
from tests.tickets.editor.conftest import declined
from tests.tickets.editor.test_history import sections
from tests.tickets.editor.test_reviews import OTHER, Person, live, other_handler, state
from tickets.models import ReviewRequest, Version
from tickets.publishing import reverting

pytestmark = on_sqlite


@pytest.fixture
def author(database):
    return Person("Handler author", "author")


@pytest.fixture
def publisher(database):
    return Person("Publisher", "publisher")


@pytest.fixture
def command(database, tmp_path):
    """Publishes a handler with these reasons and this wait, and gives what it says of undoing."""

    def run(*content, flags=()):
        (file := tmp_path / "mine.json").write_text(handler(*content))
        call_command(
            "publish", file, *flags, stdout=(out := StringIO()), stderr=(err := StringIO())
        )
        assert out.getvalue() == f"Published {live()} for {DECLINED_QUEUE}.\n"
        return "".join(line for line in err.getvalue().splitlines() if "undoes" in line)

    return run


@pytest.fixture
def pair(author):
    """A request of two statuses."""
    author.draw(declined("first"))
    author.draw(other_handler(), OTHER)
    return author.submit(OTHER, note="Both")


def handler(first, second, seconds):
    reasons = [build.block("usher_reason", {"REASON": each}) for each in (first, second)]
    return build.handler(*reasons, build.defer(seconds), queue=DECLINED_QUEUE)


def test_the_command_warns_of_an_old_file_and_not_of_edits_of_the_latest(command):
    edits = [("a", "b", 1), ("a", "b", 2), ("a", "b", 3), ("c", "d", 3), ("a", "b", 4)]
    assert [command(*each) for each in edits] == [""] * 5
    assert "more like v2 than like the active version, v6" in command("a", "b", 1)


def test_the_command_warns_of_a_file_that_lacks_the_editors_work(command, publisher):
    command("a", "b", 1)
    publisher.draw(handler("c", "b", 1))
    publisher.confirm("publish", publisher.look())
    assert "undoes changes made since then" in command("a", "b", 2)

    reverting.roll_back(Version.objects.get(queue=DECLINED_QUEUE, number=3), author="x", note="Bad")
    said = command("a", "b", 2)
    assert "undoes the rollback. x made v3 active again" in said and "“Bad”" in said


def test_the_request_of_an_old_file_warns_too(command, publisher, settings):
    command("a", "b", 1)
    command("c", "b", 1)
    settings.USHER_SECOND_PERSON = 1
    with pytest.raises(CommandError, match="waits for a publisher"):
        command("a", "b", 1, flags=["--author=author"])
    preview = publisher.on(ReviewRequest.objects.get().pk, "preview")
    assert "but from v2. Publishing it undoes" in sections(preview)["Take care"]


def test_whatever_undoes_a_withdrawal_says_who_withdrew_and_why(author, publisher, command):
    Version.objects.update(shipped=False)
    author.draw(declined("first"))
    pk = author.submit()
    publisher.post("withdraw", active=1, note="It loops")
    back = publisher.post("roll-back/preview", number=1).json()
    previews = (publisher.on(pk, "preview"), author.look(), back)
    for said in [*(sections(each)["Take care"] for each in previews), command("a", "b", 1)]:
        assert "user:publisher withdrew v1" in said and "“It loops”" in said


def test_statuses_that_belong_together_are_not_parted_in_silence(pair, publisher):
    assert f"also changes {OTHER}, which this leaves out" in sections(publisher.look())["Review"]
    preview = publisher.post("preview", **publisher.get("draft").json(), as_submitted=True).json()
    assert [each["queue"] for each in preview["parts"]] == [DECLINED_QUEUE, OTHER]
    assert sections(preview)["Review"].endswith("“Both”")

    publisher.confirm("publish", preview)
    other = f"v{live(OTHER).number} of {OTHER}"
    assert [each["together"] for each in publisher.get("history").json()] == [other, ""]
    back = publisher.post("roll-back/preview", number=1).json()
    assert f"v2 was published together with {other}" in sections(back)["Take care"]
    reverting.roll_back(Version.objects.get(queue=OTHER, number=1), author="test")
    assert "together" not in str(publisher.post("roll-back/preview", number=1).json())
    publisher.post("roll-back", number=1, active=2)
    forth = publisher.post("roll-back/preview", number=2).json()
    assert f"{other}, which is not active" in sections(forth)["Take care"]


def test_half_of_a_request_that_is_live_is_told_so_and_does_not_keep_it_open(
    pair, author, publisher
):
    publisher.confirm("publish", publisher.look())
    assert "is live already, as v2" in author.get("requests").json()[0]["caution"]
    author.root = f"/editor/handlers/{OTHER}/"
    again = author.submit()
    assert (state(pair), state(again)) == ("replaced", "open")


def test_a_request_closes_when_its_change_goes_live_another_way(author, publisher, tmp_path):
    author.draw(text := declined("first"))
    first = author.submit()
    twin = ReviewRequest.objects.create(submitted_by="x", submitted_at=live().created_at)
    twin.changes.create(queue_id=DECLINED_QUEUE, workspace=text, drawn_by=["x"])
    publisher.approve(twin.pk)
    assert state(first) == "published"

    author.draw(text := text.replace('"first"', '"second"'))
    second = author.submit()
    (file := tmp_path / "mine.json").write_text(text)
    call_command("publish", file, stdout=StringIO())
    assert state(second) == "published"


def test_a_direct_publish_shows_the_objection_and_keeps_the_authors_note(author, publisher):
    author.draw(declined("first"))
    Person("Publisher", "colleague").on(author.submit(note="Old"), "send-back", note="Too vague")
    assert "“Too vague”" in sections(publisher.look())["Review"]
    author.submit(note="My reason")
    publisher.draw(declined("touched up"))
    publisher.confirm("publish", publisher.look())
    assert live().note == "My reason"


def test_an_author_who_edits_on_hears_of_the_publish(author, publisher):
    author.draw(declined("first"))
    pk = author.submit()
    author.draw(declined("second"))
    publisher.approve(pk, note="Good")
    [told] = author.get("requests").json()
    assert "published by user:publisher" in told["closed"] and "“Good”" in told["closed"]
    assert publisher.get("requests").json() == []
    publish(json.dumps(json.loads(live().workspace) | {"examples": []}), "later")
    assert author.get("requests").json() == []


def test_a_second_try_gets_the_answer_of_the_first(pair, publisher):
    seen, colleague = publisher.look(OTHER), Person("Publisher", "colleague")
    assert [publisher.confirm("publish", seen, "Go") for _ in range(2)] == [{"number": 2}] * 2
    assert "without this note" in publisher.confirm("publish", seen, "Other")["detail"]
    assert colleague.confirm("publish", seen, "Go")["code"] == "replaced"
    assert publisher.get("theirs").json()["news"].startswith("You published this draft as v2")


@pytest.mark.parametrize("route", ["publish", "send-back", "withdraw"])
def test_a_decision_can_be_repeated_by_whoever_made_it(publisher, route):
    publisher.draw(declined("first"))
    pk = publisher.submit()
    seen = {each["queue"]: each for each in publisher.on(pk, "preview")["parts"]}
    assert [publisher.on(pk, route, seen=seen, note="So") for _ in range(2)] == [{}, {}]
    late = Person("Publisher", "colleague").on(pk, "send-back", note="So")
    assert late["code"] == "closed"
