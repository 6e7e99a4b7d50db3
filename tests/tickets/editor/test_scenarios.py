"""The Scenarios tab's routes, and the checks in the publish dialog."""

import json

from tests.codegen import build
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE, RETURN
from tests.tickets.editor.conftest import declined
from tickets.models import Version

pytestmark = on_sqlite

RESTLESS = build.handler(build.defer(0, id="wait"), queue=DECLINED_QUEUE)
CIRCLE = "In DECLINED, a pass can change nothing and be due again at once."


def acknowledging(workspace, entries):
    return json.dumps(json.loads(workspace) | {"usher": {"acknowledged": entries}})


def warnings(author, workspace):
    preview = author.post("preview", workspace=workspace, base=1).json()
    assert not preview["blocked"]
    sections = (each for each in preview["sections"] if each["title"].startswith("Checks"))
    return [line["text"] for each in sections for line in each["lines"]]


def test_the_draft_is_explored_and_checked_in_another_process(publisher, monkeypatch):
    monkeypatch.setattr("handlers.simulation.scenarios.search._Search", None)
    explored = publisher.post("scenarios", workspace=declined()).json()
    found, lead = explored["scenarios"], explored["outline"][0]
    assert (len(found), lead["title"], len(lead["groups"])) == (8, "", 3)
    assert found[0]["steps"] == [{"action": RETURN, "result": "ok"}]

    findings = publisher.post("checks", workspace=RESTLESS).json()["findings"]
    (circle,) = (each for each in findings if not each["acknowledged"])
    *before, here = circle["shown_by"]
    assert circle["message"] == CIRCLE and here["scenario"]["last"] == "wait"
    assert before and not any(leg["scenario"] for leg in before)


def test_the_publish_dialog_has_the_warnings_that_nobody_has_acknowledged(publisher):
    assert warnings(publisher, RESTLESS) == [CIRCLE]
    entry = {"check": "circle", "about": "DECLINED", "reason": "It is a drill."}
    assert warnings(publisher, acknowledging(RESTLESS, [entry])) == []
    (unread,) = warnings(publisher, acknowledging(RESTLESS, [entry | {"reason": " "}]))
    assert unread.startswith('The checks did not run. "usher.acknowledged" cannot be read')


def test_another_handlers_errors_are_not_blamed_on_the_draft(publisher):
    done = Version.objects.filter(queue="service_request:DONE")
    done.update(workspace=done.get().workspace.replace("close-done", "withdrawn"))
    cuts = publisher.post("checks", workspace=declined()).json()["cuts"]
    assert cuts == ["DONE: Its active version has errors, and is left out."]
    for route in ("scenarios", "checks"):
        assert publisher.post(route, workspace=done.get().workspace).json()["code"] == "has_errors"
