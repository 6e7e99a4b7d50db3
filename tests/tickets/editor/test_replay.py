"""`usher replay`, and the publish dialog's route."""

import json

import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.codegen import build, long
from tests.support import publishing
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE, RETURN
from tests.support.replay import closes_first, declined_orders, replay_command
from tests.support.sales import SALE_QUEUE, sales
from tests.tickets.editor.conftest import Author, declined
from tickets.engine import create
from tickets.models import Pass, Version


@pytest.fixture
def replay(tmp_path):
    return replay_command(tmp_path)


def publish(workspace):
    return publishing.publish(workspace, name="mine")


def test_a_draft_that_closes_first_changes_the_overdue_now_and_the_fresh_later(
    shop, usher, hints, replay
):
    orders = declined_orders(shop, usher)
    hints.clear()
    with CaptureQueriesContext(connection) as queries:
        found = replay(closes_first(), "--json")
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"} and not hints
    assert not any(" FOR " in query["sql"] for query in queries)
    assert (replay.status, found["passes"], found["waiting"]) == (3, 5, 2)
    assert [(each["source"], each["tickets"]) for each in found["changes"]] == [
        ("passes", orders.returned_late),
        ("passes", [orders.closed]),
        ("waiting", [orders.overdue]),
        *[("waiting", [orders.fresh])] * 2,
    ]
    assert [each["later"] for each in found["changes"]] == [False] * 3 + [True] * 2
    assert found["changes"][-1]["verdict"] == "depends"
    assert [each["summary"] for each in found["changes"][:2]] == [
        "2 tickets that were moved to BOOKED would now ask for close-declined (a move to CLOSED)."
        " That was never recorded, so the result is unknown.",
        f"1 ticket that was moved to CLOSED would now not ask for {RETURN}.",
    ]
    assert "Replayed 7 of 7" in replay.progress.getvalue()
    assert f"Tickets: {orders.closed}\n" in replay(closes_first())


@on_sqlite
def test_the_active_version_changes_nothing_whatever_the_passes_were(shop, usher, replay):
    orders, shipped = declined_orders(shop, usher), declined()
    publish(build.handler(build.defer(5), queue=DECLINED_QUEUE))
    usher.skip(seconds=20)
    assert Pass.objects.filter(count__gt=1).exists()
    failed = {
        "step": "action",
        "action": RETURN,
        "answer": {"result": "error", "code": "transport"},
    }
    record = json.dumps({"ending": "processing_error", "steps": [failed]})
    Pass.objects.filter(ticket=orders.returned_in_time).update(record_json=record)
    Pass.objects.filter(ticket=orders.closed).update(digest="")
    publish(shipped)

    for workspace in (shipped, declined("another_reason")):
        found = replay(workspace, "--json")
        assert (replay.status, found["changes"], found["passes"]) == (0, [], 6)
        assert not found["not_reached"]
        assert len(found["no_difference"]) == ("only with values" in found["summary"])
        assert found["notes"][0] == "Left out: 1 pass in which no block ran."
    assert found["no_difference"]


@pytest.mark.parametrize("seconds", [3, 0])
def test_chunks_take_each_row_once_across_versions(shop, usher, replay, monkeypatch, seconds):
    orders = declined_orders(shop, usher)
    other = publish(declined("second"))
    Pass.objects.filter(ticket__in=[orders.returned_late[0], orders.closed]).update(version=other)
    monkeypatch.setattr("tickets.simulation.replay.replays.CHUNK", 2)
    monkeypatch.setattr("handlers.simulation.replay.comparing.SECONDS", seconds)
    draft = build.handler(build.defer(5), queue=DECLINED_QUEUE)

    def changed(*options, source="passes"):
        changes = [c for c in replay(draft, "--json", *options)["changes"] if not c["later"]]
        assert not any(" passes" in each["summary"] for each in changes)
        return sorted(pk for each in changes if each["source"] == source for pk in each["tickets"])

    latest = [orders.closed, orders.overdue]
    assert changed() == [*orders.returned_late, orders.returned_in_time, *latest]
    assert changed("--limit=2") == changed("--since=401d") == latest
    assert changed(source="waiting") == [orders.overdue, orders.fresh]
    assert "all but the oldest 1 waiting ticket" in replay(draft, "--limit=1")


@on_sqlite
def test_a_secret_is_neither_a_change_nor_shown(usher, replay):
    with sales() as sale:
        blocks = (long.remember("copy", build.context("input.card")), build.defer(60))
        publish(long.handler(*blocks))
        create(sale, by="test", inputs={"card": "4242-4242"})
        usher.run(SALE_QUEUE)
        said = replay(long.handler(build.say(1), *blocks))
    assert replay.status == 0 and "read a secret" in said and "4242" not in said


@on_sqlite
def test_bad_input_gets_a_message(database, replay):
    for workspace, option, why in (
        ("{", "--json", "not valid JSON"),
        (build.program(build.say(1)), "--json", "plain program"),
        (declined(), "--limit=0", "--limit must be"),
        (declined(), "--since=soon", "is no time"),
        (declined(), "--since=99999999999d", "is no time"),
    ):
        with pytest.raises(CommandError, match=why):
            replay(workspace, option)
    assert "nothing to replay" in replay(declined(), "--since=2030-01-01")


@on_sqlite
def test_the_dialog_replays_in_steps_and_only_for_those_who_may_see_tickets(shop, usher):
    orders, count = declined_orders(shop, usher), Version.objects.count()
    user = member_of("Handler author")
    first = Author(user).post("replay", workspace=closes_first()).json()
    assert (first["done"], first["total"]) == (5, 7)
    last = Author(user).post("replay", workspace=closes_first(), state=first["state"]).json()
    link = {"id": orders.overdue, "url": f"/admin/tickets/ticket/{orders.overdue}/change/"}
    assert last["report"]["changes"][2]["links"] == [link]
    assert Version.objects.count() == count

    user.groups.get().permissions.remove(Permission.objects.get(codename="view_ticket"))
    assert Author(user).post("replay", workspace=closes_first()).status_code == 403


@on_sqlite
def test_with_nothing_to_replay_every_changed_block_is_not_tested(database, replay):
    draft = declined("another_reason")
    found = replay(draft, "--json")
    assert (replay.status, found["no_difference"]) == (0, [])
    assert found["summary"].endswith("1 changed block was not reached, and so not tested.")
    (block,) = found["not_reached"]
    assert (block["kind"], block["code"]) == ("changed", 'ticket.reason("another_reason")')
    shown = Author(member_of("Handler author")).post("replay", workspace=draft).json()["report"]
    assert (shown["tone"], shown["blocks"][0]["blocks"]) == ("warning", [block])
    replay(declined(), "--require-reached")
    assert replay.status == 0
