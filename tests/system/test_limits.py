"""Three real workers, each with a broker of its own, share one service's limits.

`ERRANDS=1000` gives the first test the size of the figure in docs/limits.md, and `-s` prints it.
"""

import os
import secrets
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest

from tests.codegen import build, long
from tests.support.outside import Service
from tests.support.waiting import wait_for
from tests.system.support import CHECKOUT, USHER, descendants, usher

ERRANDS = int(os.environ.get("ERRANDS", "60"))


@pytest.fixture
def three_workers(sandbox, postgres, tmp_path):
    """Starts them on a backlog of errands. Gives the API and the workers' processes."""
    failed = (build.require("give-up"),)
    call = long.outside("run", failed=failed, job=build.context("ticket.id"))
    handler = tmp_path / "errand.json"
    handler.write_text(build.handler(call, build.require("finish"), queue="errand:OPEN"))

    @contextmanager
    def start(errands, service, **variables):
        sandbox.env |= {
            "DJANGO_SETTINGS_MODULE": "tests.system.errands.settings",
            "PYTHONPATH": str(CHECKOUT),
            "DATABASE_URL": postgres.create_database(f"errands_{secrets.token_hex(4)}"),
            "USHER_SERVICE_OFFICE_URL": service.url,
            **variables,
        }
        with sandbox.run("--no-demo", "--no-worker") as api, ExitStack() as stack:
            assert usher(sandbox, "publish", handler).returncode == 0
            for _ in range(errands):
                api.create("errand")
            workers = []
            for number in range(3):
                command = (
                    f'. "{sandbox.folder.path}/worker.env" && exec env USHER_LOG_LEVEL=warning'
                    f' USHER_BROKER_URL="filesystem://{tmp_path}/broker{number}"'
                    f' "{USHER}-worker" --queue errand:OPEN --concurrency 1'
                )
                workers.append(subprocess.Popen(["sh", "-c", command], env=sandbox.env))
                stack.callback(workers[-1].wait, 60)
                stack.callback(workers[-1].terminate)
            yield api, workers

    return start


def wait_until_all_end(api, seconds):
    """How many tickets are in each status."""
    wait_for(lambda: not api.request("GET", "tickets/?status=OPEN&limit=1")["results"], seconds)
    statuses, path = Counter(), "tickets/?type=errand"
    while path:
        page = api.request("GET", path)
        statuses.update(each["status"] for each in page["results"])
        path = page["next"] and page["next"].partition("/api/v1/")[2]
    return statuses


def kill(worker):
    for pid in (worker.pid, *descendants(worker.pid)):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.timeout(180 + ERRANDS)
def test_all_succeed_against_a_service_that_allows_ten_a_second(three_workers):
    accepted, lock = [], threading.Lock()

    def ten_a_second(request):
        with lock:
            if len(accepted) >= 10 and time.monotonic() - accepted[-10] < 1:
                return 429
            accepted.append(time.monotonic())
            return 200

    with Service() as service:
        service.answer = ten_a_second
        with three_workers(ERRANDS, service, USHER_SERVICE_OFFICE_RATE="10/s") as (api, _):
            assert wait_until_all_end(api, 120 + ERRANDS) == {"DONE": ERRANDS}
    refused = len(service.requests) - len(accepted)
    print(f"{len(accepted)} calls in {accepted[-1] - accepted[0]:.1f} s, and {refused} 429s")
    assert len(accepted) == ERRANDS


def test_a_rate_and_a_concurrency_hold_while_a_worker_is_killed_in_a_call(three_workers):
    in_hand, most, began, lock = set(), [0], [], threading.Lock()
    may_answer = threading.Event()

    def answer(request):
        with lock:
            in_hand.add(id(request))
            most[0] = max(most[0], len(in_hand))
            began.append(time.monotonic())
        may_answer.wait(7)
        time.sleep(0.05)
        with lock:
            in_hand.remove(id(request))
        return 200

    limits = {"USHER_SERVICE_OFFICE_RATE": "8/s", "USHER_SERVICE_OFFICE_CONCURRENCY": "4"}
    with Service() as service:
        service.answer = answer
        with three_workers(40, service, USHER_LEASE_SECONDS="12", **limits) as (api, workers):
            wait_for(lambda: len(in_hand) == 4, 90)
            calling = wait_for(lambda: next(filter(lambda w: is_calling(w, service), workers), 0))
            kill(calling)
            may_answer.set()
            assert wait_until_all_end(api, 120) == {"DONE": 40}
    calls = Counter(request.json["job"] for request in service.requests)
    assert most == [4] and len(calls) == 40
    assert 40 < calls.total() <= 40 + 4  # Only the calls that it had under way are made again.
    # Over several periods, so that no delay on a busy machine can squeeze calls together.
    assert all(later - first > 3.3 for first, later in zip(began, began[32:], strict=False))


def is_calling(worker, service):
    sockets = (
        each for pid in descendants(worker.pid) for each in psutil.Process(pid).net_connections()
    )
    return any(each.raddr and each.raddr.port == service.server_port for each in sockets)
