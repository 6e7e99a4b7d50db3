"""Each way in which a worker learns of work, with the others taken away."""

import os
import signal
import socket
import time
from datetime import datetime, timedelta

import pytest

from backend.dev import wiring
from backend.dev.demos.declined import closed_when_due, decline_an_order, exits_from_declined
from backend.dev.folder import Kept
from handlers.worker.timetable import SETTLE_SECONDS
from tests.support.waiting import wait_for
from tests.system.support import CHECKOUT, ONLY_HINTS, usher, wait_until_returned

pytestmark = pytest.mark.usefixtures("already_migrated")


def decline_an_order_that_stays(api):
    time.sleep(2 * SETTLE_SECONDS)
    order = decline_an_order(api)
    time.sleep(3 * SETTLE_SECONDS)
    return None if exits_from_declined(api.history(order)) else order


def test_with_reconciliation_at_an_hour_xmpp_wakes_the_worker(sandbox):
    sandbox.env |= ONLY_HINTS
    with sandbox.run("--no-demo") as api:
        wait_until_returned(api, decline_an_order(api))
        router = sandbox.running.pids["xmpp"]
        os.kill(router, signal.SIGSTOP)
        try:
            # A worker that has just worked asks once more for work, and may so find an order.
            order = wait_for(lambda: decline_an_order_that_stays(api), timeout=60)
        finally:
            os.kill(router, signal.SIGCONT)
        wait_until_returned(api, order)


def test_with_xmpp_down_a_decline_succeeds_and_reconciliation_returns_it(sandbox):
    with socket.socket() as refuses_connections:
        refuses_connections.bind((wiring.HOST, 0))
        sandbox.env |= wiring.embedded_xmpp(Kept(xmpp_port=refuses_connections.getsockname()[1]))
        sandbox.env |= ONLY_HINTS | {"INTERVAL_TIME_BD_REQ": "0.5"}
        with sandbox.run("--no-demo") as api:
            assert "xmpp" not in sandbox.running.pids
            for _ in range(2):
                wait_until_returned(api, decline_an_order(api))


def test_a_timer_brings_a_deferred_order_back_until_it_is_due_to_close(sandbox):
    sandbox.env |= ONLY_HINTS | {
        "SERVICE_REQUEST_DECLINED_RECHECK_SECONDS": "0.5",
        "SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS": "3",
    }
    with sandbox.run("--no-demo") as api:
        wait_until_returned(api, decline_an_order(api))
        order = decline_an_order(api, withdrawn=True)
        wait_for(lambda: closed_when_due(api.history(order), api.passes(order)))

        declined, closed = (datetime.fromisoformat(row["at"]) for row in api.history(order)[-2:])
        assert closed - declined >= timedelta(seconds=3)
        # Six rechecks fit in the three seconds; more would mean that it did not wait.
        assert sum(each["count"] for each in api.passes(order) if each["ending"] == "deferred") <= 6


def test_a_command_run_beside_dev_wakes_its_worker_by_xmpp(sandbox, tmp_path):
    shipped = CHECKOUT / "blocks/workspaces/open_service_request_declined.json"
    changed = tmp_path / shipped.name
    changed.write_text(shipped.read_text().replace('"return_to_booked"', '"try_again"'))
    sandbox.env |= ONLY_HINTS | {
        "SERVICE_REQUEST_DECLINED_RECHECK_SECONDS": "3600",
        "SERVICE_REQUEST_DECLINED_CLOSE_AFTER_SECONDS": "3600",
    }
    with sandbox.run("--no-demo") as api:
        order = decline_an_order(api, withdrawn=True)
        wait_for(lambda: any(each["reason"] == "return_to_booked" for each in api.passes(order)))
        time.sleep(2 * SETTLE_SECONDS)
        assert usher(sandbox, "publish", changed).returncode == 0
        wait_for(lambda: api.passes(order)[0]["reason"] == "try_again")
