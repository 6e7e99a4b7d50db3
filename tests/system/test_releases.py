"""Every data folder that a release has made opens whole, and its work goes on."""

import json
import shutil

import pytest

from backend.dev.client import ApiError, Client
from backend.dev.demos.declined import decline_an_order
from backend.examples.shipping.partners import Order
from backend.examples.visitor import Visitor
from codegen import compile_workspace
from handlers.simulation.replay.pins import read_examples
from handlers.supervisor import Supervisor, python
from tests.fixtures import make_release as made
from tests.support.waiting import wait_for
from tests.system.support import usher, wait_until_returned
from tickets import simulation
from tickets.declaring import registry
from tickets.publishing import unapplied

RELEASES = sorted(path.parent for path in made.RELEASES.glob("*/expected.json"))


def as_before(now, before):
    """`now`, without the keys that the API has gained since."""
    if isinstance(now, dict) and isinstance(before, dict):
        return {key: as_before(now[key], before[key]) for key in now.keys() & before.keys()}
    if isinstance(now, list) and isinstance(before, list) and len(now) == len(before):
        return list(map(as_before, now, before))
    return now


def test_there_is_a_release_to_open():
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_releases_data_folder_opens_whole_and_goes_on_working(release, sandbox):
    expected = json.loads((release / "expected.json").read_text())
    # The first release had no tasks, reviews or handlers in Python.
    is_first = release.name == "0.1.0"
    shutil.copytree(release / "data", sandbox.folder.path)
    with (
        made.outside_world(sandbox) as (partners, shop),
        sandbox.run("--no-demo", "--no-worker"),
        Supervisor() as supervisor,
    ):
        assert sandbox.running.handler_key == expected["handler_key"]
        api = Client(sandbox.running.url, expected["token"])
        for path, before in expected["answers"].items():
            assert as_before(api.request("GET", path), before) == before, path
        staff = Visitor(api)
        assert_staff_find_their_work(staff, expected)
        if not is_first:
            assert_authors_find_their_work(staff, expected)
            assert_what_was_taken_away_stays_so(api, expected)

        partners.orders[made.SHIPMENT] = shipment = Order("paid")
        start = ["sh", "-c", '. "$0" && exec "$@"', str(sandbox.folder.worker_env)]
        supervisor.start("worker", [*start, *python("handlers.worker")], sandbox.env)
        assert_work_goes_on(api, expected, shop)
        if not is_first:
            assert_the_handler_from_python_runs(api, expected)
            assert_the_task_can_be_done(api, expected)
    assert shipment.state == "shipped"
    assert "Reminder 1" not in shipment.messages  # It remembers having sent that one.


def test_migrate_runs_its_checks_on_the_tables_of_the_first_release(sandbox):
    """`usher dev` migrates without them."""
    shutil.copytree(made.RELEASES / "0.1.0/data", sandbox.folder.path)
    done = usher(sandbox, "migrate", USHER_EXAMPLES="true")
    assert "Published open_service_request_booked v2" in done.stdout, done.stderr


def assert_staff_find_their_work(staff, expected):
    staff.submit("/admin/login/", **expected["admin"])
    returned = expected["orders"]["returned"]["ticket"]
    assert made.NOTE in staff.open(f"/admin/tickets/ticket/{returned}/change/").html
    assert "order_on_hold" in staff.open("/admin/tickets/incident/").html
    draft = json.loads(staff.open(f"/editor/handlers/{made.DECLINED}/draft/").html)["workspace"]
    assert made.DRAFTED in draft
    published = json.loads(staff.open(f"/editor/handlers/{made.DECLINED}/published/").html)
    assert made.EXAMPLE in [each.name for each in read_examples(published["workspace"])]


def assert_work_goes_on(api, expected, shop):
    order = decline_an_order(api)
    wait_until_returned(api, order)
    wait_for(lambda: made.REASON in [each["reason"] for each in api.passes(order)])

    held = expected["orders"]["held"]
    api.request("PATCH", f"orders/{held['id']}/", {"on_hold": False})
    wait_for(lambda: api.statuses(held["ticket"])[-1] == "CLOSED")

    # Only the event that came before the copy was made can end it so.
    wait_for(lambda: api.statuses(expected["shipment"])[-1] == "DELIVERED")
    assert api.see(expected["shipment"]).ticket["memory"] == {"chased": True}

    wait_for(lambda: expected["webhook_id"] in [r.headers["webhook-id"] for r in shop.requests])

    schedule = f"tickets/{expected['schedule']}/"
    before = expected["answers"][schedule]["children"]
    wait_for(lambda: api.request("GET", schedule)["children"]["spawned"] > before["spawned"])


def assert_authors_find_their_work(staff, expected):
    handler = f"/editor/handlers/{made.DONE}"
    draft = json.loads(staff.open(f"{handler}/draft/").html)["workspace"]
    assert unapplied.of(draft).text.endswith(made.TYPED)
    [pin] = simulation.check_examples(compile_workspace(draft, registry.contract()), apart=False)
    assert (pin.name, pin.difference, pin.lacks_values) == (made.SCENARIO, "", False)
    assert len(json.loads(staff.open(f"{handler}/revisions/").html)["revisions"]) == 2
    assert made.REQUEST in staff.open(f"{handler}/requests/").html
    assert made.REQUEST in staff.open(f"/editor/reviews/{expected['request']}/").html


def assert_what_was_taken_away_stays_so(api, expected):
    with pytest.raises(ApiError, match="revoked_token"):
        Client(api.url, expected["revoked_token"]).request("GET", "tickets/")
    assert api.request("GET", f"tickets/shipping:{made.ERASED}/")["erased_at"]
    with pytest.raises(ApiError, match="duplicate_key"):
        api.create("shipping", made.ERASED)


def assert_the_handler_from_python_runs(api, expected):
    done = expected["orders"]["done"]
    api.request("POST", f"orders/{done['id']}/pay/", {})
    wait_for(lambda: api.passes(done)[0]["ending"] == "moved")
    assert api.passes(done)[0]["inputs"]["settings"][made.RECHECK] == 7777
    for kind in ("INV", "REC"):
        found = api.request("GET", f"tickets/service_request@{kind}-{done['ticket']:04d}/")
        assert (found["id"], found["status"]) == (done["ticket"], "CLOSED")

    [urgent] = api.results(f"tickets/?lane={made.LANE}")
    assert (urgent["id"], urgent["priority"]) == (expected["orders"]["urgent"]["ticket"], 5)


def assert_the_task_can_be_done(api, expected):
    accountant, claim = Client(api.url, expected["people"]["accountant"]), expected["claim"]
    assert [task["id"] for task in accountant.results("tasks/?list=mine")] == [claim]
    with pytest.raises(ApiError, match="cannot_act"):  # Four eyes: the manager has approved it.
        accountant.request("POST", f"tickets/{claim}/assign/", {"user": "demo-manager"})
    signed = {"arguments": {"cost_centre": "4100"}}
    accountant.request("POST", f"tasks/{claim}/actions/countersign/", signed)
    assert "PAYING" in api.statuses(claim)
