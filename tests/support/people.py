"""A ticket type that puts a person's address wherever Usher can keep one."""

from django.db import connection

from handlers.record import Effects, Progress, Record, Spawn
from tests.codegen import build, long
from tests.support import publishing
from tests.support.backend import client_with_key
from tests.support.leases import Lease
from tests.support.own_types import install_own_types
from tickets import Event, Field, Message, Status, TicketType
from tickets.deliveries import deliver
from tickets.engine import act, controls, create, keys, send_event, wake
from tickets.engine.actors import Actor
from tickets.models import Ticket

ADA, BOB = "ada@example.org", "bob@example.org"
OPEN, RESTING = "claim:OPEN", "claim:RESTING"


def tables_with(text):
    """The tables in which any column of any row has this text."""
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            found |= {table for row in cursor.fetchall() if text in str(row)}
    return found


def fresh(ticket):
    return Ticket.objects.get(pk=ticket.pk)


class Claims:
    def __init__(self):
        self.type = claim = TicketType(
            "claim",
            statuses=[
                Status("OPEN", handled=True),
                Status("RESTING", handled=True, resting=True),
                Status("DONE", final=True),
            ],
            inputs=[Field("who", optional=True)],
            events=[Event("reply", statuses=("OPEN", "RESTING"))],
            messages=[Message("hello", "shop", (Field("to"), Field("pin", secret=True)))],
            children=["claim"],
        )
        both, reason = ["OPEN", "RESTING"], [Field("reason", optional=True)]
        may = {"capability": "claim.move", "permission": "tickets.add_note", "arguments": reason}
        claim.move("finish", source=both, target="DONE", outcome="paid", **may)
        claim.move("rest", source="OPEN", target="RESTING", **may)

        @claim.action("split", source=both, arguments=[Field("who")])
        def split(subject, call):
            call.spawn(claim, call.arguments["who"], who=call.arguments["who"])

        @claim.action("refer", source=both, arguments=[Field("who")])
        def refer(subject, call):
            call.attach(call.arguments["who"])

        install_own_types()
        blocks = (long.remember("n", 1), long.progress(1), long.spawn("a", "claim"))
        never = build.block("controls_if", IF0=False, DO0=(*blocks, long.wait_for("reply")))
        for queue in (OPEN, RESTING):
            publishing.publish(build.handler(never, queue=queue), name="claim")
        queues = [OPEN, RESTING, "delivery:PENDING"]
        capabilities = ["claim.move", "delivery.send"]
        _, secret = keys.create_key("claims", queues=queues, capabilities=capabilities)
        self.client = client_with_key(secret)

    def new(self, who=ADA):
        return create(self.type, by=who, key=who, lane=who, inputs={"who": who})

    def lease(self, queue=OPEN):
        return Lease(self.client, queue)

    def child_of(self, parent, who=ADA):
        act(parent, "split", by=who, arguments={"who": who})
        return Ticket.objects.filter(parent=parent).latest("pk")

    def finish(self, *tickets, who=ADA):
        for ticket in tickets:
            act(ticket, "finish", by=who, arguments={"reason": f"{who} is content"})

    def whole_life(self, who):
        """A finished ticket, child and grandchild, with the address in all that they store."""
        ticket = self.new(who)
        for _ in range(2):
            send_event(ticket, "reply", id=who, by=who, payload={"from": who, "long": "x " * 600})
        for number in range(3):
            wake(self.type, ticket)
            self.lease().report(
                Record("processing_error", str(number), error=who, error_code=who[:3])
            )
        wake(self.type, ticket)
        spawns = [Spawn("claim", who, {"who": who})]
        kept = Effects(memory={"n": who}, progress=Progress(1, who), spawns=spawns)
        self.lease().wait("reply", effects=kept)
        child = Ticket.objects.get(parent=ticket)
        grandchild = self.child_of(child, who)
        act(ticket, "refer", by=who, arguments={"who": who})
        controls.control("note", {ticket.pk: 1}, Actor(who), f"Rang {who}.")
        deliver(grandchild, "hello", to=who, pin=who)
        self.lease("delivery:PENDING").act("mark-dead", error=f"no {who} here")
        self.finish(grandchild, child, ticket, who=who)
        return ticket
