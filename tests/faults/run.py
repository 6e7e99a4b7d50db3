"""One run: the faults, the audit, and the checks of recovery."""

import contextlib
import math
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import Future, wait
from random import Random

from tests.faults import audit, recovery
from tests.faults.calls import CallAudit
from tests.faults.clients import Clients
from tests.faults.cluster import Cluster, query
from tests.faults.faults import OF_SERVERS, OF_WORKERS, PATIENCE_SECONDS, Faults
from tests.faults.wakeups import Accounts
from tests.support.waiting import wait_for

ORDERS_FOR_EACH_DECK = 1000


class Run:
    def __init__(self, seed, orders):
        self.seed, self.orders = seed, orders
        self.problems = []
        self.figures = {}
        self._struck = []
        self._began = time.monotonic()

    def perform(self, logs, without, network):
        with contextlib.ExitStack() as stack:
            self.cluster = Cluster(stack, logs, without, network)
            self.accounts = Accounts(self.cluster.prosody)
            self.clients = Clients(self.cluster, Random(self.seed))
            stack.callback(self.clients.close)
            of_workers = OF_WORKERS + ((Faults.partition,) if network else ())
            decks = [self._deal(of_workers, "workers"), self._deal(OF_SERVERS, "servers")]
            wave = math.ceil(self.orders / sum(map(len, decks)))
            self._manage(*(lambda deck=deck: self._strike(deck, wave) for deck in decks))
            self._manage(self._judge)

    def _deal(self, kinds, lane):
        random = Random(f"{self.seed} {lane}")
        decks = range(math.ceil(self.orders / ORDERS_FOR_EACH_DECK))
        return [
            (kind, Random(random.random()))
            for _ in decks
            for kind in random.sample(kinds, len(kinds))
        ]

    def _manage(self, *jobs):
        """Run the jobs in threads. This one is the process manager, which must be the main one."""
        futures = [Future() for _ in jobs]

        def work(job, future):
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)

        for pair in zip(jobs, futures, strict=True):
            threading.Thread(target=work, args=pair, daemon=True).start()
        while wait(futures, 0.1).not_done:
            self.cluster.manager.check()
        for future in futures:
            future.result()

    def _strike(self, deck, wave):
        for kind, random in deck:
            # Or the faults would be over before most orders were placed.
            wait_for(lambda: self.clients.unfinished <= 2 * wave, 3 * PATIENCE_SECONDS)
            self.clients.add(wave)
            name = kind.__name__.replace("_", " ")
            self._say(name)
            try:
                kind(Faults(self.cluster, self.clients, self.accounts, random))
            except TimeoutError as error:
                self.problems.append(f"Work stood still during '{name}' ({error})")
                return
            self._struck.append(name)

    def _judge(self):
        self._say("the faults are over")
        self.clients.finish()
        recovery.settle()
        self.cluster.write_call_logs()
        self._say("audit")
        found, calls = defaultdict(set), CallAudit(self.cluster)
        for problem, ticket in (
            *audit.problems(self.clients.stories),
            *calls.problems(self.clients.payments),
        ):
            found[problem].add(ticket)
        for problem, tickets in found.items():
            self.problems.append(f"Ticket {min(tickets)} {problem} ({len(tickets)} in all)")
        self._count()
        self.figures |= calls.figures()
        checks = recovery.Recovery(self.cluster, self.clients, self.accounts)
        try:
            checks.processes_are_back()
            checks.every_worker_makes_passes()
            self.figures["neighbours"] = self._among_bad_neighbours()
            self.figures["wake_ms"] = [round(1000 * each) for each in checks.xmpp_wakes()]
            checks.a_lone_order_is_found()
        except recovery.NotRecovered as error:
            self.problems.append(str(error))
        self.figures["seconds"] = round(time.monotonic() - self._began)

    def _among_bad_neighbours(self):
        from tests.faults import neighbours  # It needs Django, which the cluster sets up.

        self._say("bad neighbours")
        return neighbours.run(Random(self.seed))

    def _count(self):
        self.figures |= {
            "orders": len(self.clients.stories),
            "payments": len(self.clients.payments),
            "endings": dict(query("SELECT closed_reason, count(*) FROM orders_order GROUP BY 1")),
            "moves": query("SELECT count(*) FROM tickets_move")[0][0],
            "faults": Counter(self._struck),
            "answers": dict(self.cluster.proxy.answers),
        }

    def _say(self, what):
        print(f"{time.monotonic() - self._began:5.1f} s  {what}\n", end="", flush=True)
