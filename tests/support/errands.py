"""A ticket type whose input chooses how it waits, with a partner whose system can be down."""

from datetime import timedelta

from handlers.outside import Failure
from handlers.outside.deliveries import DELIVER
from tests.codegen import build, long
from tests.support import publishing
from tests.support.own_types import install_own_types
from tickets import Event, Field, Http, Message, Operation, Status, TicketType
from tickets.builtin.schedules.ticket_type import schedule
from tickets.engine import controls, create
from tickets.engine.actors import Actor
from tickets.models import Ticket
from tickets.testing.kit import Kit

HOUR = 3600
_given = {name: build.context(f"input.{name}") for name in ("plan", "at", "depth")}
_finish = build.require("finish")
_round = build.get("round")

PLANS = {
    "sleep": [long.wait_until(build.block("usher_date", TEXT=_given["at"]))],
    "call": [long.outside("book")],
    "loop": [
        long.count(
            "round",
            1,
            50,
            long.outside(
                "ask",
                key=_round,
                ok=_finish,
                failed=long.wait_until(long.first_value("pause", long.now_plus(HOUR), _round)),
            ),
        )
    ],
    "give up": [long.outside("ask", key="last", failed=build.require("give-up"))],
    "stop": [long.outside("ask", key="only", failed=build.require("stop"))],
    "write": [long.once("write", long.send("hello")), long.wait_until(long.entered_plus(9 * HOUR))],
    "write and go": [long.once("go", long.send("hello"))],
    "listen": [long.wait_for("reply")],
    "poll": [build.defer(HOUR)],
    "break": [build.defer(build.calc(1, "DIVIDE", _given["depth"]))],
    "hand over": [build.require("hand-over")],
}


def _handler():
    deeper = {**_given, "depth": build.calc(_given["depth"], "MINUS", 1)}
    delegate = (long.spawn("part", "errand", **deeper), long.wait_children(), _finish)
    return build.handler(
        build.if_(build.compare(_given["depth"], "GT", 0), delegate),
        *(
            build.if_(build.compare(_given["plan"], "EQ", name), (*do,))
            for name, do in PLANS.items()
        ),
        _finish,
        queue="errand:OPEN",
    )


class Errands(Kit):
    def __init__(self, clock):
        partner = Http("partner", "POST", "/")
        self.type = errand = TicketType(
            "errand",
            statuses=[
                Status("OPEN", handled=True),
                Status("HANDED_OVER"),
                Status("GIVEN_UP", resting=True, handled=True),
                Status("STOPPED", resting=True),
                Status("DONE", final=True),
            ],
            inputs=[Field("plan"), Field("at"), Field("depth", "number")],
            events=[Event("reply", statuses=("OPEN", "GIVEN_UP"))],
            messages=[Message("hello", "partner")],
            operations=[
                Operation("book", partner, key="ticket", retries=(HOUR,) * 50),
                Operation("ask", partner, key="ticket"),
            ],
            children=["errand"],
        )
        may = {"capability": "errand.run", "source": "OPEN"}
        errand.move("finish", target="DONE", **may)
        errand.move("hand-over", target="HANDED_OVER", **may)
        errand.move("give-up", target="GIVEN_UP", **may)
        errand.move("stop", target="STOPPED", **may)
        errand.reopen("go-on", source="STOPPED", permission="tickets.add_note")
        errand.move("accept", source="HANDED_OVER", target="DONE", permission="tickets.add_note")
        install_own_types()
        publishing.publish(_handler(), name="errand")
        resting = build.handler(long.wait_for("reply"), queue="errand:GIVEN_UP")
        publishing.publish(resting, name="errand")
        super().__init__(clock)  # The worker's key must be made after the type.
        self.failure = None
        for operation in ("book", "ask", DELIVER):
            self.fake(operation, self._answer)

    def _answer(self, call):
        if self.failure:
            raise self.failure

    def go_down(self, for_good=False):
        self.failure = Failure("It is down.", code="http_503", permanent=for_good)

    def inputs(self, plan, depth=0, at=None):
        """With a `depth`, the plan is that of a descendant, for which each ancestor waits."""
        soon = (self.clock.now + timedelta(hours=9)).isoformat()
        return {"plan": plan, "depth": depth, "at": at or soon}

    def start(self, plan, **options):
        ticket = create(self.type, by="test", inputs=self.inputs(plan, **options))
        self.run()
        return ticket

    def every_hour(self, plan, overlap="wait", **options):
        inputs = self.inputs(plan, **options)
        given = {"cron": "0 * * * *", "child": "errand", "inputs": inputs, "overlap": overlap}
        return create(schedule, by="test", inputs=given)

    def later(self, **duration):
        self.clock.advance(**duration)
        self.run()

    def press(self, control, ticket):
        stays = {ticket.pk: self.ticket(ticket).stay}
        controls.control(control, stays, Actor("user:desk"), "Under review")

    def newest(self, type="errand"):
        return Ticket.objects.filter(type=type).latest("pk")
