"""The faults. Each waits for work to be in flight, strikes, and ends what it began.

A sleep here is how long a fault lasts.
"""

import contextlib
import time
from datetime import UTC, datetime, timedelta

import psutil

from handlers.wire import Hint
from tests.faults.cluster import LEASE_SECONDS, ROUNDS, SKEWED, WEBS, frozen, query
from tests.faults.services import QUEUE
from tests.faults.wakeups import logged_in
from tests.support.waiting import wait_for

PAST_THE_LEASE = LEASE_SECONDS + 0.5
# PostgreSQL ends a transaction that has been idle for 5 s.
PAST_THE_LOCKS = 5.5
# A worker gives up on a request after 30 s, and on XMPP within 25 s.
PAST_EVERY_TIMEOUT = 32
PATIENCE_SECONDS = 60
HANDLED = [f"service_request:{status}" for status in ("BOOKED", "PENDING", "DECLINED", "DONE")]


def leased(exchange):
    return exchange.answer.get("tickets", []) if exchange.route == "claims" else []


class Faults:
    """One lane of faults, which come one after another."""

    def __init__(self, cluster, clients, accounts, random):
        self.cluster, self.clients, self.accounts, self.random = cluster, clients, accounts, random

    def until(self, condition):
        """Wait, and see that orders keep coming, so that there is work to hit."""
        fed_at = time.monotonic()

        def met():
            nonlocal fed_at
            if not self.clients.unfinished and time.monotonic() > fed_at + 0.3:
                self.clients.add(1)
                fed_at = time.monotonic()
            return condition()

        return wait_for(met, PATIENCE_SECONDS)

    @contextlib.contextmanager
    def holding(self, wanted):
        with self.cluster.proxy.trap(wanted) as trap:
            self.until(lambda: trap.caught)
            yield trap

    @contextlib.contextmanager
    def mid_batch(self, wanted=leased, worker=None):
        """Holds an answer to a pool process. Gives the trap, the worker and the process."""
        give_up_at = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < give_up_at:
            with self.holding(wanted) as trap:
                name, process = self.cluster.pool_process_at(trap.caught.peer)
                if process and worker in (None, name):
                    yield trap, name, process
                    return
        raise TimeoutError(f"{worker or 'a worker'} takes no batch")

    @contextlib.contextmanager
    def mid_transaction(self):
        """Freezes a web process at a moment when it has written, or locked, and not committed."""
        name = self.random.choice(WEBS)
        writing = (
            "SELECT 1 FROM pg_stat_activity WHERE application_name = %s AND backend_xid IS NOT NULL"
            " AND state = 'idle in transaction'"
        )
        with contextlib.ExitStack() as stack:

            def caught():
                for process in self.cluster.family(name, 1):
                    stack.enter_context(frozen(process))
                    if query(writing, name):
                        return process
                    stack.close()
                if not self.clients.unfinished:
                    self.clients.add(1)
                return None

            process = wait_for(caught, PATIENCE_SECONDS)
            with self.cluster.outage():
                yield name, process

    # Workers

    def kill_pool_process(self):
        """After its actions have committed, and before its reports."""
        with self.mid_batch(lambda e: e.route == "actions" and e.status == 200) as (_, _, process):
            self.cluster.kill(process)

    def kill_caller(self):
        """With the answer to a payment's first call in hand, which the backend has yet to get."""
        self.clients.add_payments(1)
        with self.holding(self._between_calls) as trap, contextlib.suppress(psutil.NoSuchProcess):
            if pid := self.cluster.proxy.callers[trap.caught.request["lease"]]:
                self.cluster.kill(psutil.Process(pid))

    def delay_turn(self):
        """A pass with an answer in hand hears nothing of its next turn, until it reports without
        one or a later pass repeats its call."""
        self.clients.add_payments(1)
        with self.holding(self._between_calls) as trap:
            held, cluster = trap.caught, self.cluster
            ticket = min(self._between_calls(held))

            def has_reported():
                return any(
                    (each.request["lease"], report["ticket"]) == (held.request["lease"], ticket)
                    for each in cluster.proxy.of_payments
                    for report in each.request.get("reports", ())
                )

            def has_repeated():
                return any(
                    (each.service, each.ticket) == ("stock", ticket) and each.began > held.began
                    for each in cluster.services.requests
                )

            self.until(lambda: has_reported() or has_repeated())

    def _between_calls(self, exchange):
        """The payments for which it asks a turn at the bank, in the pass that has called stock."""
        if exchange.route != "turns" or exchange.status:
            return set()
        at_stock = [
            each.asking_turns("stock")
            for each in self.cluster.proxy.of_payments
            if each.request.get("lease") == exchange.request["lease"]
        ]
        return exchange.asking_turns("bank") & set().union(*at_stock)

    def freeze_pool_process(self):
        """With a round to end, until that order is in its next round: the same status again."""

        def ending_a_round(exchange):
            now = exchange.answer.get("now")
            return [
                ticket
                for ticket in leased(exchange)
                if exchange.answer["queue"] != QUEUE
                and (order := ticket["context"]["order"])["rounds_used"] < ROUNDS
                and (deadline := order["round_deadline"])
                and datetime.fromisoformat(deadline) <= datetime.fromisoformat(now)
            ]

        with self.mid_batch(ending_a_round) as (trap, _, process), frozen(process):
            self.cluster.note_stop("frozen", process)
            trap.release()
            ticket = ending_a_round(trap.caught)[0]
            time.sleep(LEASE_SECONDS)
            moved_on = (
                "SELECT 1 FROM tickets_ticket"
                " WHERE id = %s AND stay > %s AND status IN ('PENDING', 'CLOSED')"
            )
            self.until(lambda: query(moved_on, ticket["id"], ticket["stay"]))

    def delay_actions(self):
        """They arrive when another pass has the lease, in the same stay."""
        with self.holding(lambda e: e.route == "actions" and e.status is None) as late:
            ticket = late.caught.request["actions"][0]["ticket"]
            lease = late.caught.request["lease"]

            def leased_again(exchange):
                ids = [each["id"] for each in leased(exchange)]
                return ticket in ids and exchange.answer["lease"] != lease

            # The order or payment may have ended meanwhile, and is then never leased again.
            idle = "SELECT 1 FROM tickets_ticket WHERE id = %s AND finished_at IS NOT NULL"
            with self.cluster.proxy.trap(leased_again) as again:
                self.until(lambda: again.caught or query(idle, ticket))
                late.release()
                wait_for(late.finished.is_set, PATIENCE_SECONDS)

    def kill_celery_process(self):
        with self.mid_batch() as (_, worker, _):
            for process in self.cluster.family(worker, 1):
                self.cluster.kill(process)

    def freeze_celery_process(self):
        with self.mid_batch() as (trap, worker, _), frozen(*self.cluster.family(worker, 1)):
            trap.release()
            time.sleep(PAST_THE_LEASE)

    def kill_listener(self):
        with self.mid_batch() as (_, worker, _):
            self.cluster.kill(self.cluster.top(worker))

    def freeze_listener(self):
        with self.mid_batch() as (trap, worker, _), frozen(self.cluster.top(worker)):
            trap.release()
            time.sleep(PAST_THE_LEASE)

    def skew_clock(self):
        """A day back, then a day ahead, where it stays."""
        log = self.cluster.logs / f"{SKEWED}.log"
        for skew in (timedelta(days=-1), timedelta(days=1)):
            with self.mid_batch(worker=SKEWED), log.open() as lines:
                lines.seek(0, 2)
                position = lines.tell()
                self.cluster.set_clock(skew.total_seconds())

            def has_made_a_pass(skew=skew, position=position):
                """By its own log, on that day."""
                day = f"{datetime.now(UTC).astimezone() + skew:%Y-%m-%d}"
                news = log.read_bytes()[position:].decode().splitlines()
                return any(day in line and "service_request:" in line for line in news)

            self.until(has_made_a_pass)

    def partition(self):
        """A worker with a batch in hand loses the web, Redis and Prosody, with no reset."""
        with self.mid_batch() as (trap, worker, _), self.cluster.network.cut(worker):
            self.cluster.note_stop("cut off", *self.cluster.family(worker, 2))
            trap.release()
            time.sleep(PAST_EVERY_TIMEOUT)

    # Servers

    def kill_web_process(self):
        with self.mid_transaction() as (_, process):
            self.cluster.kill(process)

    def kill_web_master(self):
        with self.mid_transaction() as (name, process):
            self.cluster.kill(self.cluster.top(name))
            self.cluster.kill(process)

    def freeze_web_process(self):
        with self.mid_transaction():
            time.sleep(PAST_THE_LOCKS)

    def empty_redis(self):
        self._take_down(self.cluster.redis, self.cluster.redis.kill)

    def restart_postgres(self):
        with self.mid_transaction():
            self.cluster.postgres.stop()
        with self.cluster.outage():
            self.cluster.postgres.start()

    def crash_postgres(self):
        self._take_down(self.cluster.postgres, self.cluster.postgres.kill, self.cluster.outage)

    def stop_prosody(self):
        self._take_down(self.cluster.prosody, self.cluster.prosody.stop)

    def stall_prosody(self):
        with self.holding(leased) as trap, frozen(self.cluster.prosody.process):
            trap.release()
            time.sleep(PAST_THE_LEASE)

    def drop_responses(self):
        """After the commit: of a claim, actions, reports, a new order and a provider's step."""
        kinds = [leased] + [
            lambda e, route=route: e.route == route and e.status in (200, 201, 204)
            for route in ("actions", "reports", "orders", "take")
        ]
        with contextlib.ExitStack() as stack:
            traps = [stack.enter_context(self.cluster.proxy.trap(kind)) for kind in kinds]
            for trap in traps:
                trap.release(drop=True)
            self.until(lambda: all(trap.caught for trap in traps))

    def duplicate_wakeups(self):
        heard = []
        with logged_in(self.accounts.worker, heard.append):
            self.until(lambda: len(heard) >= 10)
        with logged_in(self.accounts.backend) as send, self.holding(leased):
            send(self.random.choices(heard, k=200))

    def forge_wakeups(self):
        ids = tuple(self.random.sample(range(1, 1000), 20))
        hints = [Hint(e, q, ids) for e in ("ticket.changed", "ticket.moved") for q in HANDLED]
        with logged_in(self.accounts.stranger) as send, self.holding(leased):
            send(hints * 25)

    def _take_down(self, server, end, noted=contextlib.nullcontext):
        with self.holding(leased) as trap, noted():
            end()
            trap.release()
            time.sleep(self.random.uniform(0.2, 1))
            server.start()


OF_WORKERS = (
    Faults.kill_pool_process,
    Faults.kill_caller,
    Faults.delay_turn,
    Faults.freeze_pool_process,
    Faults.delay_actions,
    Faults.kill_celery_process,
    Faults.freeze_celery_process,
    Faults.kill_listener,
    Faults.freeze_listener,
    Faults.skew_clock,
)
OF_SERVERS = (
    Faults.kill_web_process,
    Faults.kill_web_master,
    Faults.freeze_web_process,
    Faults.empty_redis,
    Faults.restart_postgres,
    Faults.crash_postgres,
    Faults.stop_prosody,
    Faults.stall_prosody,
    Faults.drop_responses,
    Faults.duplicate_wakeups,
    Faults.forge_wakeups,
)
