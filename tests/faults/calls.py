"""The audit of outside calls: none is repeated without an excuse, and the limits are kept.

It compares the services' log with what the proxy saw of each lease, and with the times of the
faults. All times are from this machine's wall clock, which only a worker has skewed.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from handlers.wire import line_name
from tests.faults.cluster import LEASE_SECONDS, query
from tests.faults.proxy import Exchange
from tests.faults.services import BANK_RATE, OPERATIONS, STOCK_CONCURRENCY, TIMEOUT_SECONDS

# A worker sends its report 0.3 s before the lease ends at the latest. A busy machine may delay it.
REPORT_SLACK_SECONDS = 0.5


@dataclass
class Lease:
    """A claim of payments, and the requests that its passes then sent to the backend."""

    claim: Exchange
    pid: int | None
    ends: float
    exchanges: list = field(default_factory=list)

    def reports(self, ticket):
        """Each attempt to report on the ticket, with the record that it carried."""
        return [
            (exchange, report["record"])
            for exchange in self.exchanges
            for report in exchange.request.get("reports", ())
            if report["ticket"] == ticket
        ]


class CallAudit:
    def __init__(self, cluster):
        self._requests = list(cluster.services.requests)
        self._stops = cluster.stops
        self._outages = [(began, cluster.proxy.served_again(at)) for began, at in cluster.outages]
        self._excuses = Counter()
        self._leases, by_name = {}, {}
        for exchange in list(cluster.proxy.of_payments):
            if exchange.route == "claims":
                now = datetime.fromisoformat(exchange.answer["now"]).timestamp()
                name = exchange.answer["lease"]
                lease = Lease(exchange, cluster.proxy.callers.get(name), now + LEASE_SECONDS)
                by_name[name] = lease
                self._leases |= {(each["id"], now): lease for each in exchange.answer["tickets"]}
            else:
                by_name[exchange.request["lease"]].exchanges.append(exchange)
        self._calls = defaultdict(list)
        for request in sorted(self._requests, key=lambda each: (each.claimed, each.began)):
            self._calls[request.ticket, request.service].append(request)

    def problems(self, payments):
        """Yields what is wrong, each with its ticket. `payments` are the keys of those started."""
        yield from self._of_endings(payments)
        yield from self._of_repeats()
        yield from self._of_concurrency()
        yield from self._of_rate()

    def figures(self):
        """Complete once `problems` has been gone through."""
        bank = self._to("bank")
        return {
            "calls": len(self._calls),
            "repeats": len(self._requests) - len(self._calls),
            "excuses": dict(self._excuses),
            "most_at_stock": max((len(self._under_way(r)) for r in self._to("stock")), default=0),
            "most_in_a_second_at_bank": max(
                (sum(0 <= b.began - a.began < 1 for b in bank) for a in bank), default=0
            ),
        }

    def _of_endings(self, payments):
        rows = query(
            "SELECT key, t.id, array_agg(action ORDER BY m.id) FROM tickets_ticket t"
            " JOIN tickets_move m ON ticket_id = t.id WHERE type = 'payment' GROUP BY t.id"
        )
        if sorted(key for key, _, _ in rows) != sorted(payments):
            raise AssertionError("The payments are not those that the clients started.")
        for _, ticket, actions in rows:
            if actions != ["create", "book"]:
                yield "is a payment that was not booked exactly once", ticket
                continue
            for service in OPERATIONS:
                if all(r.fate != "answered" for r in self._calls.get((ticket, service), ())):
                    yield f"was booked with no answer from {service}", ticket

    def _of_repeats(self):
        owners = {}
        for call, requests in self._calls.items():
            ticket, service = call
            key = requests[0].key
            if not key or any(each.key != key for each in requests):
                yield f"did not keep to one key at {service}", ticket
            if owners.setdefault(key, call) != call:
                yield f"used another call's key at {service}", ticket
            for number, repeat in enumerate(requests[1:], 1):
                # One answer that was kept is enough to forbid a repeat, so each must be excused.
                excuses = [self._excuse(earlier, repeat) for earlier in requests[:number]]
                self._excuses[excuses[-1] if all(excuses) else "none"] += 1
                if not all(excuses):
                    yield f"repeated its call to {service} with no excuse", ticket

    def _excuse(self, request, repeat):
        """Why the pass that made `repeat` could not know the answer to `request`, or None."""
        if request.fate != "answered":
            return request.fate
        lease = self._lease(request)
        if self._timed_out(request):
            return "answered late"
        reports = [exchange for exchange, _ in lease.reports(request.ticket)]
        if repeat.claimed == request.claimed or any(
            each.status == 204 and each.ended < repeat.claimed for each in reports
        ):
            return None  # The answer was known, so no fault matters.
        if stop := self._stop(lease, lease.ends):
            return stop
        # A slow or absent backend excuses only a worker that reported in time, and did not give up.
        in_time = any(each.began < lease.ends + REPORT_SLACK_SECONDS for each in reports)
        if in_time and (any(each.status == 204 for each in reports) or self._stop(lease, math.inf)):
            hindered = [e for e in (lease.claim, *lease.exchanges) if e.began < lease.ends]
            if any(each.held for each in hindered):
                return "held by the proxy"
            for each in hindered:
                if any(began < each.ended and each.began < end for began, end in self._outages):
                    return "backend down"
        return None

    def _stop(self, lease, before):
        """How the process that made the claim was stopped between then and `before`, if it was."""
        for pid, how, at in self._stops:
            if pid == lease.pid and lease.claim.ended < at < before:
                return how
        return None

    def _timed_out(self, request):
        """Whether the pass gave up on an answer that the stand-in, being starved, was slow with."""
        lease = self._lease(request)
        return request.ended > lease.claim.ended + TIMEOUT_SECONDS / 2 and any(
            step.get("operation") == OPERATIONS[request.service]
            and step["reply"].get("code") == "timeout"
            for _, record in lease.reports(request.ticket)
            for step in record.get("steps", ())
        )

    def _of_concurrency(self):
        for request in self._to("stock"):
            if sum(map(self._has_place, self._under_way(request))) > STOCK_CONCURRENCY:
                yield "went past the concurrency of stock", request.ticket

    def _has_place(self, request):
        """A request loses its place if its worker gives it up, or is stopped and sends it late."""
        lease = self._lease(request)
        sent_late = request.ended > lease.ends and self._stop(lease, request.began)
        return not (sent_late or self._timed_out(request))

    def _of_rate(self):
        """A turn is given between the worker's asking and the request's arrival. Faults and load
        stretch that time, so a request counts towards a second only if all of it lies within."""
        spans = [(self._asked_for_turn(each), each) for each in self._to("bank")]
        for start, request in spans:
            if start == -math.inf:
                yield "called bank without a turn", request.ticket
            elif sum(start <= at and each.began < start + 1 for at, each in spans) > BANK_RATE:
                yield "went past the rate of bank", request.ticket

    def _asked_for_turn(self, request):
        wanted = (line_name("service", request.service), request.ticket)
        for exchange in self._lease(request).exchanges:
            messages, turns = exchange.request.get("messages", ()), exchange.answer.get("answers")
            for message, turn in zip(messages, turns or (), strict=False):
                if (message["line"], message.get("ticket")) == wanted and turn.get("given"):
                    return exchange.began
        return -math.inf

    def _under_way(self, request):
        """The requests that its service had in hand when this one arrived, with itself."""
        return [r for r in self._to(request.service) if r.began <= request.began < r.ended]

    def _to(self, service):
        return [each for each in self._requests if each.service == service]

    def _lease(self, request):
        return self._leases[request.ticket, request.claimed]
