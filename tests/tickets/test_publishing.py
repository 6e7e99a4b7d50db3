"""What stops a publish on each channel, and what a publish costs."""

import pytest

from codegen import compiler
from codegen.annex import extend_annex
from tests.codegen import build
from tests.handlers.simulation.scenarios.test_endless_loops import counting
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE
from tests.tickets.editor.conftest import Author, declined
from tests.tickets.editor.test_examples import broken
from tickets.editor import reverting_dialogs
from tickets.models import Version
from tickets.publishing import drafts, reverting, service, versions
from tickets.publishing.service import COMMAND, EDITOR, KIT, MIGRATE, Submission

pytestmark = on_sqlite

DONE = build.handler(build.defer(1), queue="service_request:DONE")
WORKSPACES = {
    "sound": lambda: declined("mine"),
    "misspelt": lambda: declined().replace('"close-declined"', '"close-decline"'),
    "program": lambda: build.program(build.say(1)),
    "mistake": lambda: build.handler(build.forever(), queue=DECLINED_QUEUE),
    "endless": lambda: build.handler(*counting(5, 2), queue=DECLINED_QUEUE),
    "broken example": broken,
    "unreadable example": lambda: extend_annex(declined(), "examples", {"kind": "other"}),
}


def publish(*submissions, channel=COMMAND):
    found = service.publish(submissions, channel, author="test")
    return [[type(obstacle).__name__ for obstacle in each.obstacles] for each in found]


@pytest.mark.parametrize(
    ("workspace", "channels", "obstacles"),
    [
        ("sound", [EDITOR], []),
        ("misspelt", [EDITOR, COMMAND, MIGRATE, KIT], ["HasErrors"]),
        ("program", [EDITOR, COMMAND, MIGRATE, KIT], ["NotAHandler"]),
        ("mistake", [EDITOR], ["HasMistakes"]),
        ("mistake", [COMMAND], []),
        ("mistake", [MIGRATE], []),
        ("endless", [EDITOR], ["HasMistakes"]),
        ("endless", [COMMAND], []),
        ("broken example", [EDITOR, COMMAND], ["BrokenExample"]),
        ("broken example", [MIGRATE], []),
        ("broken example", [KIT], []),
        ("unreadable example", [EDITOR, COMMAND], ["ExamplesUnchecked"]),
        ("unreadable example", [MIGRATE], []),
    ],
)
def test_what_stops_a_publish(database, workspace, channels, obstacles):
    for channel in channels:
        assert publish(Submission(WORKSPACES[workspace]()), channel=channel) == [obstacles]
    assert versions.active(DECLINED_QUEUE).number == (1 if obstacles else 2)


def test_a_version_with_a_mistake_can_be_rolled_back_to_after_a_warning(database):
    publish(Submission(WORKSPACES["mistake"]()))
    mistaken = versions.active(DECLINED_QUEUE)
    publish(Submission(build.handler(build.defer(1), queue=DECLINED_QUEUE)))
    shown = reverting_dialogs.rollback(mistaken)
    lines = [line for section in shown["sections"] for line in section.lines]
    assert {line.tone for line in lines if "no way out" in line.text} == {"warning"}
    assert not shown["blocked"] and not reverting.roll_back(mistaken, author="test")


def test_an_obstacle_to_one_workspace_stops_the_others_too(database, tmp_path):
    count, sound = Version.objects.count(), Submission(declined("mine"))
    assert publish(sound, Submission(tmp_path / "missing.json")) == [[], ["HasErrors"]]
    assert publish(sound, Submission(declined("other"))) == [[], ["SameQueue"]]
    assert publish(sound, Submission(DONE, seen=7)) == [[], ["Replaced"]]
    assert Version.objects.count() == count
    assert publish(sound, Submission(DONE, seen=1)) == [[], []]
    assert Version.objects.count() == count + 2


def test_only_a_publish_from_the_editor_empties_the_draft(database):
    mine, other = declined("mine"), declined("other")
    drafts.save(DECLINED_QUEUE, drafts.Save(mine, 0, 1, "tab"), "author")
    publish(Submission(mine))
    publish(Submission(other), channel=EDITOR)
    assert '"mine"' in drafts.opened(DECLINED_QUEUE).workspace
    publish(Submission(mine), channel=EDITOR)
    assert not drafts.opened(DECLINED_QUEUE).changed


def test_the_dialog_and_the_publish_each_compile_the_draft_once(database, monkeypatch):
    parsed, parse = [], compiler.parse

    def counting(text, problems):
        parsed.append(text)
        return parse(text, problems)

    monkeypatch.setattr(compiler, "parse", counting)
    monkeypatch.setattr(service, "parse", counting)
    example = {"kind": "scenario", "name": "Mine", "steps": [], "ending": "deferred", "given": {}}
    mine = build.handler(build.defer(1), queue=DECLINED_QUEUE)
    mine = extend_annex(mine, "examples", example)
    publisher = Author(member_of("Publisher"))

    assert "The example holds." in publisher.post("preview", workspace=mine, base=1).text
    assert parsed.count(mine) == 1 and len(parsed) == len(set(parsed))
    parsed.clear()
    assert publisher.post("publish", workspace=mine, active=1).json() == {"number": 2}
    assert parsed == [mine]
    parsed.clear()
    assert publish(Submission(mine)) == [[]]
    assert parsed == [mine]
