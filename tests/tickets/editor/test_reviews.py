"""Requests for review, publishing only what was seen, and the second person."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.codegen import build
from tests.support.backend import member_of
from tests.support.databases import on_postgres
from tests.support.leases import together
from tests.support.orders import DECLINED_QUEUE
from tests.support.publishing import publish
from tests.tickets.editor.conftest import Author, declined
from tests.tickets.editor.test_scenarios import CIRCLE, RESTLESS
from tickets.models import ReviewRequest, Version
from tickets.operations import install
from tickets.publishing import drafts, reverting, service, versions

OTHER = "service_request:DONE"


class Person(Author):
    """Presses the editor's buttons, and sends back what each dialog showed."""

    def __init__(self, role, name):
        super().__init__(member_of(role, name=name))
        self.name = f"user:{name}"

    def draw(self, workspace, queue=DECLINED_QUEUE):
        seen = drafts.opened(queue)
        drafts.save(queue, drafts.Save(workspace, seen.revision, seen.base, "tab"), self.name)

    def look(self, *others):
        seen = self.get("draft").json()
        shown = {name: seen[name] for name in ("workspace", "base", "revision")}
        return self.post("preview", **shown, others=others).json()

    def confirm(self, route, preview, note=""):
        own, *others = preview["parts"]
        return self.post(route, **own, others=others, note=note).json()

    def submit(self, *others, note=""):
        return self.confirm("submit", self.look(*others), note)["request"]

    def on(self, pk, route, **fields):
        url = f"/editor/reviews/{pk}/{route}/"
        return self.client.post(url, json.dumps(fields), content_type="application/json").json()

    def approve(self, pk, preview=None, note=""):
        parts = (preview or self.on(pk, "preview"))["parts"]
        return self.on(pk, "publish", seen={each["queue"]: each for each in parts}, note=note)


@pytest.fixture
def author(database):
    return Person("Handler author", "author")


@pytest.fixture
def publisher(database):
    return Person("Publisher", "publisher")


@pytest.fixture
def colleague(database):
    return Person("Publisher", "colleague")


def live(queue=DECLINED_QUEUE):
    return versions.active(queue)


def state(pk):
    return ReviewRequest.objects.get(pk=pk).state


def other_handler():
    workspace = json.loads(drafts.opened(OTHER).workspace)
    workspace["blocks"]["blocks"][0]["x"] = 7
    return json.dumps(workspace)


def test_a_request_is_published_as_it_was_submitted_under_both_names(author, publisher):
    author.draw(declined("first"))
    pk = author.submit(note="Why")
    assert author.submit(note="Why") == pk
    assert author.approve(pk)["code"] == "forbidden"
    before = publisher.on(pk, "preview")
    assert "no longer what was submitted" not in str(before)

    author.draw(declined("second"))
    assert publisher.approve(pk, before)["code"] == "draft_changed"
    assert live().number == 1
    assert "lacks" in author.get("requests").json()[0]["caution"]
    after = publisher.on(pk, "preview")
    assert "no longer what was submitted. user:author changed" in str(after)
    assert publisher.approve(pk, after, "Agreed") == {}
    assert '"first"' in live().workspace
    assert (live().drawn_by, live().author) == ([author.name], publisher.name)
    assert live().note == "Why (user:author)\nAgreed (user:publisher)"
    assert '"second"' in drafts.opened(DECLINED_QUEUE).workspace
    assert "undoes" not in str(author.look())
    assert "was published by user:publisher" in publisher.approve(pk, after)["detail"]


def test_a_request_closes_once_and_its_author_is_told(author, publisher, colleague):
    author.draw(declined("first"))
    first = author.submit()
    author.draw(declined("second"))
    second = author.submit()
    assert state(first) == "replaced"

    seen = colleague.on(second, "preview")
    assert publisher.on(second, "send-back", note=" ")["code"] == "no_comment"
    assert publisher.on(second, "send-back", note="Too vague") == {}
    assert "was sent back by user:publisher" in colleague.approve(second, seen)["detail"]
    assert author.on(second, "withdraw")["code"] == "closed"
    assert ["Too vague" in each["closed"] for each in author.get("requests").json()] == [True]

    third = author.submit()
    assert [each["state"] for each in author.get("requests").json()] == ["open"]
    assert publisher.on(third, "withdraw")["code"] == "forbidden"
    assert author.on(third, "withdraw") == {}
    assert author.get("requests").json() == []
    assert live().number == 1
    for pk in (first, second, third):
        assert publisher.client.get(f"/editor/reviews/{pk}/").status_code == 200


def test_a_request_that_closes_while_it_is_checked_publishes_nothing(
    author, publisher, colleague, monkeypatch
):
    author.draw(declined("first"))
    pk, examine = author.submit(), service.examine_all

    def slowly(*arguments):
        colleague.on(pk, "send-back", note="No")
        return examine(*arguments)

    monkeypatch.setattr(service, "examine_all", slowly)
    assert publisher.approve(pk)["code"] == "closed"
    assert (live().number, Version.objects.filter(queue=DECLINED_QUEUE).count()) == (1, 1)


def test_a_version_that_came_since_the_submission_is_shown_first(author, publisher):
    author.draw(declined("mine"))
    pk = author.submit()
    seen = publisher.on(pk, "preview")
    publish(declined("theirs"), "declined")
    assert publisher.approve(pk, seen)["code"] == "replaced"
    assert publisher.on(pk, "publish")["code"] == "replaced"
    assert "undoes" in str(publisher.on(pk, "preview"))
    assert state(pk) == "open"


@pytest.mark.parametrize("route", ["publish", "submit"])
@pytest.mark.parametrize("then", ["second", "return_to_booked"], ids=["edit", "discard"])
def test_a_draft_that_changed_since_it_was_seen_goes_nowhere(author, publisher, route, then):
    author.draw(declined("first"))
    seen = publisher.look()
    author.draw(declined(then))
    assert publisher.confirm(route, seen)["code"] == "draft_changed"
    assert publisher.post("preview", **seen["parts"][0]).json()["code"] == "draft_changed"
    assert (live().number, ReviewRequest.objects.count()) == (1, 0)


def test_what_cannot_be_published_cannot_be_submitted(author):
    author.draw(declined().replace("close-declined", "no-such-action"))
    assert author.confirm("submit", author.look())["code"] == "has_errors"
    author.draw(declined())
    assert author.confirm("submit", author.look())["code"] == "unchanged"


def test_a_mistake_stops_a_drafts_request_and_is_a_warning_in_the_commands(
    settings, tmp_path, author, publisher
):
    settings.USHER_SECOND_PERSON = 1
    empty = build.block("controls_if", DO0=(build.defer(1),))
    mistaken = build.handler(empty, build.defer(2), queue=DECLINED_QUEUE)
    author.draw(mistaken)
    assert author.confirm("submit", author.look())["code"] == "has_errors"

    (file := tmp_path / "released.json").write_text(mistaken)
    with pytest.raises(CommandError, match="waits for a publisher"):
        call_command("publish", file, "--author=author", stderr=(said := StringIO()))
    pk = ReviewRequest.objects.get().pk
    ReviewRequest.objects.update(from_command=False)
    assert publisher.on(pk, "preview")["blocked"]
    assert publisher.approve(pk)["code"] == "has_errors"

    ReviewRequest.objects.update(from_command=True)
    preview = publisher.on(pk, "preview")
    assert "socket is empty" in said.getvalue() and "socket is empty" in str(preview["sections"][0])
    assert not preview["blocked"] and publisher.approve(pk, preview) == {}
    assert live().name == "released"


@pytest.mark.parametrize(("reason", "credited"), [("theirs", True), ("mine", False)])
def test_an_imported_file_counts_for_whoever_drew_the_draft_that_it_was(
    author, publisher, reason, credited
):
    publisher.draw(declined("theirs"))
    file = json.loads(declined(reason))
    file["blocks"]["blocks"].append(build.say("and more"))
    author.post("replace", kind="import", workspace=json.dumps(file), revision=1, tab="other")
    assert drafts.authors(DECLINED_QUEUE) == [publisher.name] * credited + [author.name]


def test_several_statuses_are_published_all_or_none(author, publisher):
    author.draw(declined("first"))
    author.draw(other_handler(), OTHER)
    pk, before = author.submit(OTHER), live(OTHER)
    seen = publisher.look(OTHER)
    assert [each["title"] for each in seen["sections"] if each["code"]] == [
        f"Python of {DECLINED_QUEUE}",
        f"Python of {OTHER}",
    ]
    submitted = drafts.opened(OTHER).workspace
    author.draw(submitted.replace('"x": 7', '"x": 8'), OTHER)
    assert publisher.confirm("publish", seen)["code"] == "draft_changed"
    assert (live().number, live(OTHER)) == (1, before)

    author.draw(submitted, OTHER)
    assert publisher.confirm("publish", publisher.look(OTHER)) == {"number": 2}
    assert live(OTHER).drawn_by == live().drawn_by == [author.name]
    assert state(pk) == "published"


def test_the_checks_have_all_of_the_statuses_in_place(publisher):
    def findings(*others):
        sections = publisher.look(*others)["sections"]
        return [each["lines"] for each in sections if each["title"].startswith("Checks")]

    publisher.root = f"/editor/handlers/{OTHER}/"
    sound = declined("mended")
    publish(RESTLESS, "restless")
    publisher.draw(sound)
    publisher.draw(other_handler(), OTHER)
    assert CIRCLE in str(findings())
    assert findings(DECLINED_QUEUE) == []


@on_postgres
def test_of_two_publishers_at_once_one_publishes(author, publisher, colleague):
    author.draw(declined("first"))
    pk = author.submit()
    seen = publisher.on(pk, "preview")
    answers = together(lambda: publisher.approve(pk, seen), lambda: colleague.approve(pk, seen))
    assert sorted(each.get("code", "") for each in answers) == ["", "closed"]
    assert (live().number, ReviewRequest.objects.get().closed_by) == (2, live().author)


def test_whoever_drew_any_of_it_needs_a_second_person(settings, author, publisher, colleague):
    settings.USHER_SECOND_PERSON = 1
    first = live()
    publisher.draw(declined("first"))
    author.draw(declined("second"))
    assert publisher.look()["needsAnother"]
    assert publisher.confirm("publish", publisher.look())["code"] == "second_person"
    unsaved = colleague.look()["parts"][0] | {"workspace": declined("not the draft")}
    assert colleague.post("publish", **unsaved).json()["code"] == "second_person"
    pk = author.submit()
    assert publisher.approve(pk)["code"] == "second_person"
    assert colleague.approve(pk) == {}
    assert live().drawn_by == [publisher.name, author.name]
    assert reverting.roll_back(first, author=publisher.name) == []


def test_the_command_submits_where_a_second_person_is_required(
    monkeypatch, tmp_path, publisher, colleague
):
    def run(*flags):
        call_command("publish", file, *flags, stdout=(out := StringIO()))
        return out.getvalue()

    with monkeypatch.context() as migrating:
        migrating.setenv("USHER_SECOND_PERSON", "1")
        install.prepare()
    install.prepare()
    (file := tmp_path / "mine.json").write_text(declined("from git"))
    with pytest.raises(CommandError, match="give --author"):
        run()
    for _ in range(2):
        with pytest.raises(CommandError, match="waits for a publisher") as refusal:
            run("--author=Publisher")
    [request] = ReviewRequest.objects.all()
    assert (refusal.value.returncode, live().number) == (3, 1)
    assert publisher.approve(request.pk)["code"] == "second_person"
    assert colleague.approve(request.pk) == {}
    assert (live().name, live().drawn_by) == ("mine", [publisher.name])
    assert "is unchanged" in run()

    monkeypatch.setenv("USHER_SECOND_PERSON", "0")
    install.prepare()
    file.write_text(declined().replace("from git", "again"))
    assert "Published mine v3" in run()


def test_publishers_find_a_request_in_the_list_and_on_the_dashboard(author, publisher):
    author.draw(declined("first"))
    pk = author.submit(note="<b>Why</b>")
    for url in ("/editor/reviews/", "/admin/", "/admin/tickets/queue/"):
        page = publisher.client.get(url).text
        assert f"/editor/reviews/{pk}/" in page
        assert "&lt;b&gt;Why" in page
    operator = Author(member_of("Operator")).client
    assert "Why" not in operator.get("/admin/tickets/queue/").text
    assert operator.get("/editor/reviews/").status_code == 403
