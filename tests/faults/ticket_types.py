"""The suite's own ticket types: a payment, whose handler calls each stand-in service in turn, and
a chore, which may be a bad neighbour."""

import time

from django.db import connection, transaction
from django.db.models import F

from tests.codegen import build, long
from tests.faults.models import Chore
from tests.faults.services import OPERATIONS, QUEUE, TIMEOUT_SECONDS
from tickets import Event, Field, Http, Operation, Status, TicketType

# The pass's clock is its claim's time, so it tells the audit which lease a request was made under.
# The field is secret because a kept answer is used only if all other arguments are unchanged.
_ARGUMENTS = (Field("ticket", "number"), Field("claimed", "datetime", secret=True))

payment = TicketType(
    "payment",
    statuses=[Status("OPEN", handled=True), Status("CLOSED", final=True)],
    create_permission="tickets.add_ticket",
    operations=[
        Operation(
            name,
            Http(service, "POST", f"/{name}"),
            arguments=_ARGUMENTS,
            result=(Field("receipt"),),
            timeout=TIMEOUT_SECONDS,
            retries=(0.2,) * 10,
            key="ticket",
        )
        for service, name in OPERATIONS.items()
    ],
)


@payment.action("book", capability="payment.book", source="OPEN", target="CLOSED")
def book(subject, call):
    """Fails twice for every third payment, so that passes end in errors after their calls."""
    if call.ticket.pk % 3 == 0 and call.ticket.errors < 2:
        raise RuntimeError("The ledger is down.")


HANDLER = build.handler(
    *(
        long.outside(name, ticket=build.context("ticket.id"), claimed=long.NOW)
        for name in OPERATIONS.values()
    ),
    build.require("book"),
    queue=QUEUE,
)

CHORES = "chore:OPEN"
HANG_SECONDS = 600

chore = TicketType(
    "chore",
    statuses=[Status("OPEN", handled=True), Status("CLOSED", final=True)],
    subjects=Chore.objects.all(),
    context=[Field("kind")],
    events=[Event("weighed", (Field("kilos", "number"),))],
)


@chore.context
def chore_context(row):
    if row.kind == "hangs in its context":
        time.sleep(HANG_SECONDS)
    return {"kind": row.kind}


@chore.action("finish", capability="chore.finish", source="OPEN", target="CLOSED")
def finish(row, call):
    Chore.objects.filter(pk=row.pk).update(done=F("done") + 1)
    if row.kind == "hangs in SQL":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_sleep(%s)", [HANG_SECONDS])
    elif row.kind == "hangs in Python":
        time.sleep(HANG_SECONDS)
    elif row.kind == "rolls back":
        transaction.set_rollback(True)


CHORE_HANDLER = build.handler(
    long.wait_for("weighed"),
    long.remember("per kilo", build.calc(12, "DIVIDE", long.payload("weighed.kilos"))),
    build.require("finish"),
    queue=CHORES,
)
