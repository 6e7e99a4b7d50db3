"""The suite's own ticket type: a payment, whose handler calls each stand-in service in turn."""

from tests.codegen import build, long
from tests.faults.services import OPERATIONS, QUEUE, TIMEOUT_SECONDS
from tickets import Field, Http, Operation, Status, TicketType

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
