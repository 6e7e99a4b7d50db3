"""The kinds of work that are timed. Each ends in one move of a ticket."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from backend.orders.models import Provider, Service
from blocks.contract import Message, queue_name
from tests.bench import checks, data
from tests.bench.outside import DESTINATION
from tickets.models import Ticket

PROVIDERS = 10
MESSAGE = Message("order.changed", DESTINATION)
SECOND_EVERY = 10
"""One webhook in so many has the sender of the one before it, and must wait for that."""


@dataclass(frozen=True)
class Job:
    name: str
    type: str
    source: str
    target: str
    add: Callable
    """Given a count, adds the rows that exist before the clock starts, and gives their tickets."""
    check: Callable
    """Given the tickets and what the other system received, counts what is right in each way."""

    @property
    def queue(self):
        return queue_name(self.type, self.source)

    def create(self, contender, added):
        """The timed part of making the backlog. Returns the tickets that are to move."""
        return added

    def verify(self, tickets, contender, received):
        counts = checks.moves(self, tickets, contender.last_written) | self.check(tickets, received)
        if set(counts.values()) != {len(tickets)}:
            raise SystemExit(f"Wrong result for {len(tickets)} of {self.name!r}: {counts}")


class Webhooks(Job):
    def create(self, contender, added):
        """A delivery is a ticket that exists only for this job, so making it is part of the job."""
        for start in range(0, len(added), data.BATCH):
            numbers = range(start, min(start + data.BATCH, len(added)))
            senders = (added[n - (n % SECOND_EVERY == 1)] for n in numbers)
            asked = [(sender, {"number": n}) for sender, n in zip(senders, numbers, strict=True)]
            contender.add_deliveries(MESSAGE, asked)
        last = Ticket.objects.values_list("pk", flat=True).latest("pk")
        return range(last - len(added) + 1, last + 1)


def add_orders(count, status, lane=""):
    """Their service has more providers than one round asks."""
    tickets = data.add_orders(count, status, lane=lane)
    if missing := PROVIDERS - Provider.objects.count():
        more = Provider.objects.bulk_create(Provider(name=f"Firm {n}") for n in range(missing))
        Service.objects.get().providers.add(*more)
    return tickets


def _orders(status):
    return partial(add_orders, status=status)


def _charges(count):
    return data.add_tickets(count, CALLS.type, CALLS.source)


RETURN = Job("return", "service_request", "DECLINED", "BOOKED", _orders("DECLINED"), checks.returns)
OFFER = Job("offer", "service_request", "BOOKED", "PENDING", _orders("BOOKED"), checks.offers)
CALLS = Job("calls", "charge", "OPEN", "CLOSED", _charges, checks.calls)
WEBHOOK = Webhooks(
    "webhook", "delivery", "PENDING", "DELIVERED", _orders("ASSIGNED"), checks.webhooks
)
JOBS = {job.name: job for job in (RETURN, OFFER, CALLS, WEBHOOK)}
