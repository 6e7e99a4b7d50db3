"""Whether the installation is whole again. Each check raises `NotRecovered` if it is not."""

import contextlib
import itertools
import time

import psutil
import redis

from handlers.wire import Hint
from tests.faults.cluster import WORKERS, frozen, query
from tests.faults.faults import leased
from tests.faults.wakeups import logged_in
from tests.support.waiting import wait_for

# Longer than the backoff of a ticket that has lost four leases alone.
PATIENCE_SECONDS = 30


class NotRecovered(Exception):
    pass


def expect(what, condition):
    try:
        return wait_for(condition, PATIENCE_SECONDS)
    except TimeoutError:
        raise NotRecovered(f"{what}: not so after {PATIENCE_SECONDS} s") from None


def settle():
    """Wait until every ticket is closed, or none has moved for a long while."""
    progress = "SELECT count(*) FILTER (WHERE status <> 'CLOSED'), sum(stay) FROM tickets_ticket"
    before, moved_at = None, time.monotonic()
    while (now := query(progress)[0])[0] and time.monotonic() < moved_at + PATIENCE_SECONDS:
        if now != before:
            before, moved_at = now, time.monotonic()
        time.sleep(0.2)


class Recovery:
    def __init__(self, cluster, clients, accounts):
        self.cluster, self.clients, self.accounts = cluster, clients, accounts
        self._numbers = itertools.count()

    def processes_are_back(self):
        cluster = self.cluster
        for name in WORKERS:
            expect(f"{name} has its pool", lambda name=name: len(cluster.family(name, 2)) == 2)
            expect(
                f"{name} sends heartbeats",
                lambda name=name: query(
                    "SELECT 1 FROM tickets_worker WHERE name LIKE %s AND live_until > now()",
                    f"%:{cluster.top(name).pid}",
                ),
            )
        expect("What killed processes left has ended", lambda: not any(map(_runs, cluster.orphans)))
        incidents = "SELECT 1 FROM tickets_incident WHERE closed_at IS NULL"
        expect("Every incident has closed", lambda: not query(incidents))

    def every_worker_makes_passes(self):
        idle = set(WORKERS)

        def all_have_worked():
            with self.cluster.proxy.trap(leased) as trap, self._fresh_order():
                caught = expect("A fresh order is claimed", lambda: trap.caught)
                idle.discard(self.cluster.pool_process_at(caught.peer)[0])
            return not idle

        expect("Every worker takes a batch", all_have_worked)

    def xmpp_wakes(self):
        """From each web process to each listener. With no schedule, nothing else could have.

        Returns the seconds from each order's creation to its first round.
        """
        cluster, seconds = self.cluster, []
        cluster.proxy.closed_routes.add("schedule")
        for worker in WORKERS:
            others = [cluster.top(name) for name in WORKERS if name != worker]
            with frozen(*others), redis.Redis.from_url(cluster.redis.url) as broker:
                # One may be frozen between marking a queue and sending its task.
                expect("The marks expire", lambda: not broker.keys("*:pending:*"))
                for web, port in cluster.ports.items():
                    seconds.append(self._woken(f"{web} wakes {worker} by XMPP", port))
        # Hints and tasks keep their order, so a forged one would be claimed before a true one.
        queue = "service_request:DONE"
        before = cluster.proxy.claims[queue]
        with logged_in(self.accounts.stranger) as send:
            send([Hint("ticket.changed", queue)])
        self._woken("A true hint follows a forged one")
        if cluster.proxy.claims[queue] != before:
            raise NotRecovered("A stranger's hint caused a claim")
        cluster.proxy.closed_routes.clear()
        return seconds

    def a_lone_order_is_found(self):
        """Its hint and its first lease are lost, and no other order's hint can come to its aid."""
        self.cluster.prosody.kill()
        with self.cluster.proxy.trap(leased) as trap:
            trap.release(drop=True)
            self._woken("Reconciliation finds a lone order")

    def _woken(self, what, port=None):
        moves = "SELECT at FROM tickets_move WHERE ticket_id = %s ORDER BY stay LIMIT 2"
        with self._fresh_order(port) as ticket:
            expect(what, lambda: len(query(moves, ticket)) == 2)
        (created,), (offered,) = query(moves, ticket)
        return (offered - created).total_seconds()

    @contextlib.contextmanager
    def _fresh_order(self, port=None):
        order = self.clients.place(f"fresh-{next(self._numbers)}", port=port)
        yield order["ticket"]
        self.clients.call("POST", f"orders/{order['id']}/cancel/")


def _runs(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
