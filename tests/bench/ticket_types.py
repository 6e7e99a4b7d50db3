"""The ticket type of the job `calls`, and its handler."""

from tests.bench.jobs import CALLS
from tests.bench.outside import OPERATIONS, SERVICE
from tests.codegen import build, long
from tickets import Field, Http, Operation, Status, TicketType

charge = TicketType(
    CALLS.type,
    statuses=[Status(CALLS.source, handled=True), Status(CALLS.target, final=True)],
    inputs=[Field("amount", "number", optional=True)],
    operations=[
        Operation(
            name,
            Http(SERVICE, "POST", f"/{name}"),
            arguments=(Field("ticket", "number"),),
            result=(Field("receipt"),),
            retries=(1, 5),
            key="ticket",
        )
        for name in OPERATIONS
    ],
)
charge.move("book", capability="charge.book", source=CALLS.source, target=CALLS.target)

HANDLER = build.handler(
    *(long.outside(name, ticket=build.context("ticket.id")) for name in OPERATIONS),
    build.require("book"),
    queue=CALLS.queue,
)
