"""Outside calls on real worker processes, against the real backend. The tests share one Usher."""

import os
import signal
import sqlite3
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from backend.dev.demos.declined import decline_an_order
from backend.dev.sandbox import Sandbox
from backend.examples.shipping.partners import Order, Partners
from tests.support.outside import Service
from tests.support.waiting import wait_for
from tests.system.support import alive, descendants, wait_until_returned


@pytest.fixture(scope="module")
def running(tmp_path_factory, migrated):
    with Partners() as partners:
        variables = {"USHER_EXAMPLES": "true", "INTERVAL_TIME_BD_REQ": "0.5"}
        sandbox = Sandbox(tmp_path_factory.mktemp("shipping"), variables | partners.variables())
        with migrated(sandbox).run("--no-demo") as api:
            yield SimpleNamespace(sandbox=sandbox, api=api, partners=partners)


@pytest.fixture
def partners(running):
    running.partners.heard.clear()
    yield running.partners
    running.partners.hanging.clear()
    print(running.sandbox.log.read_text())  # Shown when the test fails.


def wait_until_looked_up(api):
    wait_for(lambda: not api.results("tickets/?type=shipping&status=LOOKING_UP"))


def run_out_the_lease(sandbox, ticket):
    """A lease short enough to wait for could end during an honest pass on a loaded machine."""
    [path] = sandbox.folder.path.glob("*.sqlite3")
    with closing(sqlite3.connect(path, timeout=30)) as database, database:
        expire = "UPDATE tickets_ticket SET due_at = created_at WHERE id = ? AND lease != ''"
        assert database.execute(expire, [ticket]).rowcount == 1


def test_a_warehouse_that_hangs_delays_no_other_queue(running, partners):
    api = running.api
    travelling = api.create("shipping", "paid-0")
    wait_for(lambda: "IN_TRANSIT" in api.statuses(travelling))
    partners.heard.clear()
    partners.hanging.add("look_up")
    stuck = []
    for number in range(6):  # Each in a batch of its own, and more than a worker has processes.
        stuck.append(api.create("shipping", f"cancelled-{number}"))
        wait_for(lambda: len(partners.heard) == len(stuck))

    api.send_event("shipping:paid-0", "carrier-update", "scan-1", state="delivered")
    wait_until_returned(api, decline_an_order(api))
    wait_for(lambda: "DELIVERED" in api.statuses(travelling))
    # Even the oldest call still hangs, so nothing has waited for one to end.
    assert api.see(stuck[0]).passes == []

    partners.hanging.clear()
    wait_until_looked_up(api)
    assert len(api.results("tickets/?type=shipping&status=CANCELLED")) == len(stuck)


def test_no_value_changes_a_calls_host_or_climbs_its_path(running, partners):
    api = running.api
    with Service() as other:
        there = other.url.removeprefix("http://")
        refused = ["..", ".", "..\\admin", "%2e%2e%2fadmin", "..;", "a?b=c", "a#b", "\uff0e\uff0e"]
        escaped = [f"@{there}", f"http:{there}", "a b", "..a"]
        partners.orders |= {name: Order("shipped") for name in escaped}
        tickets = [api.create("shipping", name) for name in (*refused, *escaped)]
        wait_until_looked_up(api)
    ends = [api.results(f"tickets/{each}/history/")[-1] for each in tickets]
    assert {end["arguments"]["error"] for end in ends[: len(refused)]} == {"bad_arguments"}
    # The warehouse found these, so each reached it whole, as the last segment of the right path.
    assert {end["action"] for end in ends[len(refused) :]} == {"end-already-shipped"}
    assert (len(partners.heard), other.requests) == (len(escaped), [])


def test_a_worker_killed_just_after_a_call_repeats_its_key_and_one_parcel_leaves(running, partners):
    api, sandbox = running.api, running.sandbox
    order = partners.orders["A-1"] = Order("paid")
    partners.hanging.add("ship")
    ticket = api.create("shipping", "A-1")
    wait_for(lambda: order.shipments)

    worker = sandbox.running.pids["worker"]
    family = {worker, *descendants(worker)}
    for pid in family:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not alive(family))
    partners.hanging.clear()
    run_out_the_lease(sandbox, ticket)

    # With another key the repeat would be refused, since the order is no longer paid.
    wait_for(lambda: "IN_TRANSIT" in api.statuses(ticket), timeout=60)
    first, second = (each.key for each in partners.heard if each.call == "ship")
    assert first == second
    assert order.shipments == ["standard"]
