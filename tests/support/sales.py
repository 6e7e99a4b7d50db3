"""A ticket type that has a use for every block, with the names of `tests.codegen.long.SALE`."""

from contextlib import contextmanager

from tests.codegen.long import LINE, SALE
from tickets import Calendar, Field, TicketType
from tickets.declaring.types import declarations

SALE_QUEUE = "sale:OPEN"


@contextmanager
def sales():
    try:
        TicketType("line", statuses=LINE.statuses, inputs=LINE.inputs)
        sale = TicketType(
            "sale",
            statuses=SALE.statuses,
            inputs=[Field("card", secret=True)],
            settings=SALE.settings[1:],
            events=SALE.events,
            messages=SALE.messages,
            operations=SALE.operations,
            children=SALE.children,
            calendars=[Calendar("office", zone="UTC", hours={"Mon-Fri": "09:00-17:00"})],
        )
        for action in SALE.actions:
            sale.move(
                action.name,
                capability=action.capability,
                source=action.sources,
                target=action.target,
                refusals=action.refusals,
                arguments=action.arguments,
                outcome=action.outcome,
            )
        yield sale
    finally:
        declarations.remove("sale")
        declarations.remove("line")
