"""Saving, publishing and rolling back."""

import json
import math
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from codegen.canonical import canonical
from tests.codegen import build
from tests.support import publishing
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE, passes_of
from tests.tickets.editor.conftest import Author, declined
from tickets.engine import keys
from tickets.errors import Stale
from tickets.publishing import drafts, versions


def save(author, workspace, revision=0, tab="a", **more):
    return author.post("save", workspace=workspace, revision=revision, base=1, tab=tab, **more)


def sections(author, workspace, base=1):
    preview = author.post("preview", workspace=workspace, base=base).json()
    return {s["title"]: [line["text"] for line in s["lines"]] for s in preview["sections"]}


def test_of_racing_first_saves_one_wins_and_the_others_are_told(database):
    def attempt(change):
        try:
            return drafts.save(DECLINED_QUEUE, change, change.tab) and change.workspace
        except Stale:
            return None
        finally:
            connection.close()

    changes = [drafts.Save(declined(f"r{n}"), 0, 1, f"tab{n}") for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        (winner,) = filter(None, pool.map(attempt, changes))
    assert drafts.opened(DECLINED_QUEUE).workspace == canonical(winner)


@on_sqlite
def test_a_tab_that_missed_its_answer_saves_again_and_another_tab_must_choose(publisher):
    save(publisher, declined("one"))
    assert save(publisher, declined("two")).json()["revision"] == 2
    refused = save(publisher, declined("three"), tab="b")
    assert refused.status_code == 409 and "You, in another tab" in refused.json()["detail"]
    assert save(publisher, declined("three"), tab="b", over=2).status_code == 200
    assert "Draft by user:publisher" in publisher.client.get("/editor/").text


@on_sqlite
def test_bad_requests_get_a_reason_and_leave_the_draft(publisher):
    save(publisher, declined("mine"))
    for response in (
        *(save(publisher, text, 1) for text in ("", "[]", "{", "<xml/>", " " * 11 * 2**20)),
        *(publisher.post(route, b"\xff") for route in ("save", "try", "import", "publish")),
        publisher.post("publish", workspace=declined("x"), active=1, note="\0"),
        publisher.post("roll-back", number=9, active=1),
    ):
        assert response.status_code == 400 and response.json()["detail"]
    assert "mine" in publisher.get("draft").json()["workspace"]
    assert Author(member_of("Handler author"), "no:SUCH").get("draft").status_code == 404


def test_half_a_surrogate_pair_in_a_blocks_id_or_type_breaks_no_answer(publisher):
    odd_id = declined().replace('"close"', r'"\ud800"')
    assert publisher.post("check", workspace=odd_id).json()["python"]
    odd_type = declined().replace("usher_reason", r"\ud800")
    assert "no block of the type" in publisher.post("import", odd_type).json()["detail"]


def test_publishing_and_rolling_back_each_wake_the_waiting_tickets(publisher, shop, worker):
    order = shop.assigned()
    shop.set_active(False)
    shop.by_provider(order, "decline")
    worker.drain()
    mine = declined("mine")
    save(publisher, mine)
    assert publisher.post("publish", workspace=mine, active=1, note="Why").json() == {"number": 2}
    assert publisher.get("draft").json()["changed"] is False
    worker.drain()
    assert publisher.post("roll-back", number=1, active=2).json()["active"] == 1
    worker.drain()
    assert [row.version.number for row in passes_of(order)[-3:]] == [1, 2, 1]
    history = [(v["active"], v["note"]) for v in publisher.get("history").json()[1:]]
    assert history == [(False, "Why"), (True, "")]


@on_sqlite
def test_nobody_publishes_over_a_version_that_they_have_not_seen(publisher):
    mine, theirs = declined("mine"), declined("theirs")
    publisher.post("publish", workspace=theirs, active=1)
    assert publisher.post("publish", workspace=mine, active=1).json()["code"] == "replaced"
    assert publisher.post("roll-back", number=1, active=1).json()["code"] == "replaced"
    assert "not made from the active version, v2" in sections(publisher, mine)["Take care"][0]


@on_sqlite
def test_errors_and_another_queues_handler_block_publishing(publisher):
    for workspace in (
        declined().replace('"close-declined"', '"close-decline"'),
        build.handler(build.defer(1), queue="service_request:DONE"),
        build.program(build.say(1)),
    ):
        assert list(sections(publisher, workspace)) == ["Fix these first"]
        assert publisher.post("publish", workspace=workspace, active=1).status_code == 400


@on_sqlite
def test_the_preview_has_the_diff_the_capabilities_and_what_each_key_lacks(publisher):
    full, less = declined(), build.handler(build.require("close-declined"), queue=DECLINED_QUEUE)
    shown = sections(publisher, less)
    assert '-    ticket.reason("return_to_booked")' in shown["Python"]
    assert shown["Capabilities"][0] == "No longer needs order.return_declined_to_booked."
    assert "No key reaches this queue" in shown["Capabilities"][1]

    publisher.post("publish", workspace=less, active=1)
    needed = versions.active(DECLINED_QUEUE).capabilities
    keys.create_key("narrow", queues=[DECLINED_QUEUE], capabilities=needed)
    assert sections(publisher, full, base=2)["Capabilities"] == [
        "Gains order.return_declined_to_booked.",
        "The key “narrow” lacks order.return_declined_to_booked. Ask an operator.",
        "No live worker serves this queue now.",
    ]


@on_sqlite
def test_a_version_with_numbers_that_only_python_reads_opens_as_strict_json(publisher):
    loose = json.dumps(json.loads(declined()) | {"odd": [math.nan, math.inf]})
    publishing.publish(loose, name="loose")
    opened = json.loads(publisher.get("draft").json()["workspace"], parse_constant=pytest.fail)
    assert opened["odd"] == [None, math.inf]


@on_sqlite
def test_a_status_with_no_handler_gets_its_first(database):
    author = Author(member_of("Publisher"), "service_request:ASSIGNED")
    empty = author.get("draft").json()["workspace"]
    assert json.loads(empty)["blocks"]["blocks"][0]["type"] == "usher_handler"
    assert author.post("publish", workspace=empty, active=None).json() == {"number": 1}
