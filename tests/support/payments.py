"""A ticket type whose handlers call the service `warehouse` over HTTP."""

import time

import pytest
from django.db import transaction

from tests.codegen import build, long
from tests.support import publishing
from tests.support.own_types import install_own_types
from tickets import CANCEL, Event, Field, Http, Message, Operation, Status, TicketType
from tickets.declaring.types import declarations
from tickets.engine import create
from tickets.models import Ticket

QUEUE = "payment:OPEN"
LINE = "service warehouse"
FINISH = build.require("finish")
GIVE_UP = (build.require("give-up"),)


def calling(operation, failed=GIVE_UP, **options):
    return long.outside(operation, failed=failed, **{"job": build.context("ticket.id")} | options)


class Payments:
    """`charge` has a key and two retries. `hold` has neither, so one attempt can fail a ticket."""

    def __init__(self, service):
        self.service, self.ledger_is_down, self.times = service, False, []
        self.answer_with(lambda request: (200, {"receipt": "r-1"}, {}))
        arguments = (Field("job", "number"), Field("amount", "number", optional=True))
        self.type = TicketType(
            "payment",
            statuses=[
                Status("OPEN", handled=True),
                Status("DONE", final=True),
                Status("FAILED", final=True),
            ],
            events=[Event(CANCEL)],
            messages=[Message("paid", "shop")],
            operations=[
                Operation(
                    "charge",
                    Http("warehouse", "POST", "/charges", errors=((402, "declined"),)),
                    arguments=arguments,
                    result=(Field("receipt", secret=True),),
                    errors=("declined",),
                    retries=(10, 20),
                    key="ticket",
                ),
                Operation("hold", Http("warehouse", "POST", "/holds"), arguments=arguments),
            ],
        )
        options = {"capability": "payment.end", "source": "OPEN"}
        self.type.action("finish", target="DONE", **options)(self._write_ledger)
        self.type.move("give-up", target="FAILED", **options)
        install_own_types()

    def _write_ledger(self, subject, call):
        if self.ledger_is_down:
            raise RuntimeError("The ledger is down.")

    def answer_with(self, answer):
        """`times` gets the time of each request, by the test's clock."""

        def timed(request):
            self.times.append(time.time())
            return answer(request)

        self.service.answer = timed

    def handler(self, *body, beside=()):
        publishing.publish(build.handler(*body, beside=beside, queue=QUEUE), name="payment")

    def start(self, count=1):
        with transaction.atomic():
            return [create(self.type, by="test") for _ in range(count)]

    def statuses(self):
        return sorted(Ticket.objects.filter(type="payment").values_list("status", flat=True))

    def most_within(self, seconds):
        return max(sum(start <= at <= start + seconds for at in self.times) for start in self.times)


@pytest.fixture
def payments(database, clock, service):
    """Ask for it before `usher`, whose key is made for the types that are declared by then."""
    try:
        yield Payments(service)
    finally:
        declarations.remove("payment")
