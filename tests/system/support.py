"""Real processes, as a user starts them."""

import subprocess
import sys
from pathlib import Path

from backend.dev.demos.declined import returned
from tests.support.waiting import wait_for

CHECKOUT = Path(__file__).parents[2]
USHER = Path(sys.executable).with_name("usher")
# Neither reconciliation nor a lease's expiry can wake a worker while a test runs.
ONLY_HINTS = {"INTERVAL_TIME_BD_REQ": "3600", "USHER_LEASE_SECONDS": "3600"}


def run(*command, env, cwd):
    return subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, timeout=170)


def usher(sandbox, *arguments, **variables):
    return run(USHER, *arguments, env=sandbox.env | variables, cwd=sandbox.log.parent)


def wait_until_returned(api, order):
    wait_for(lambda: returned(api.history(order), api.passes(order)))


def _live_processes():
    """Each process's parent. A zombie has ended, and only waits to be collected."""
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = (line.split() for line in table.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def descendants(pid):
    parents, found, generation = _live_processes(), set(), {pid}
    while generation := {child for child, parent in parents.items() if parent in generation}:
        found |= generation
    return found


def alive(pids):
    return set(pids) & _live_processes().keys()
