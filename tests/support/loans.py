"""A ticket type that a test can declare again under other names, as a new release would."""

import pytest

from tests.codegen import build, long
from tests.support import publishing
from tickets import Event, Field, Http, Message, Operation, Setting, Status, TicketType
from tickets.declaring import registry
from tickets.declaring.types import declarations
from tickets.engine import create, send_event
from tickets.models import Queue, Version
from tickets.operations import install
from tickets.publishing import sources
from tickets.testing.kit import Kit

FIRST = {
    "status": "ASKED",
    "final": "LENT",
    "input": "reader",
    "event": "signed",
    "payload": "pen",
    "operation": "reserve",
    "argument": "who",
    "result": "shelf",
    "setting": "LOAN_WAIT_SECONDS",
    "action": "lend",
    "parameter": "place",
    "told": "about",
}
SECOND = {part: f"{name}_2" for part, name in FIRST.items()}
THIRD = {part: f"{name}_3" for part, name in FIRST.items()}


class Loans:
    """The handler reserves a book, tells the shop, waits for a signature, waits an hour, and
    lends. `names` has the names of the release that is declared."""

    def __init__(self, clock, service):
        self.clock, self.service = clock, service
        service.answer = lambda request: (200, {self.names["result"]: "B7"}, {})
        self.deploy(FIRST)
        self.publish()

    def declare(self, *releases, was=True, http=True, will_be=None):
        """Each release renames the parts that it has. Without `was`, none says what it was."""
        history = {part: [each[part] for each in releases if part in each] for part in FIRST}
        self.names = n = {part: names[-1] for part, names in history.items()}

        def named(part):
            return {"name": n[part], "was": history[part][:-1] if was else []}

        if registry.find("loan"):
            declarations.remove("loan")
        self.type = TicketType(
            "loan",
            statuses=[
                Status(
                    **named("status"), handled=True, **({"will_be": will_be} if will_be else {})
                ),
                Status(**named("final"), final=True),
            ],
            inputs=[Field(**named("input"))],
            settings=[Setting(**named("setting"), default=3600)],
            events=[Event(**named("event"), fields=(Field(**named("payload"), secret=True),))],
            messages=[Message("reserved", "shop", (Field(**named("told")),))],
            operations=[
                Operation(
                    **named("operation"),
                    http=Http("warehouse", "POST", "/holds") if http else None,
                    arguments=(Field(**named("argument")),),
                    result=(Field(**named("result")),),
                    retries=(60,),
                    key="ticket",
                )
            ],
        )
        self.type.move(
            **named("action"),
            source=n["status"],
            target=n["final"],
            capability="loan.lend",
            permission="tickets.add_ticket",
            arguments=[Field(**named("parameter"))],
        )
        self.queue = self.type.queue(n["status"])

    def deploy(self, *releases, **options):
        self.declare(*releases, **options)
        install.prepare()
        self.kit = Kit(self.clock)

    def workspace(self):
        n = self.names
        shelf = long.answer(f"{n['operation']}.{n['result']}")
        reserve = long.outside(
            n["operation"], **{n["argument"]: build.context(f"input.{n['input']}")}
        )
        is_here = build.compare(build.context("ticket.status"), "EQ", n["status"])
        return build.handler(
            long.once("reserve", reserve, long.send("reserved", **{n["told"]: shelf})),
            long.wait_for(n["event"]),
            long.remember("pen", long.payload(f"{n['event']}.{n['payload']}")),
            long.wait_until(
                long.entered_plus(build.block("usher_setting", {"NAME": n["setting"]}))
            ),
            build.if_(is_here, build.require(n["action"], **{n["parameter"]: shelf})),
            queue=self.queue,
        )

    def publish(self):
        return publishing.publish(self.workspace(), name="loan")

    def start(self, **options):
        return create(self.type, by="test", inputs={self.names["input"]: "Ada"}, **options)

    def sign(self, ticket, names=None):
        names = names or self.names
        payload = {names["payload"]: "a blue pen"}
        return send_event(ticket, names["event"], id="1", by="test", payload=payload)

    def under_way(self):
        """A ticket that has made its call and taken its event, and waits out its hour."""
        ticket = self.start()
        self.sign(ticket)
        self.kit.run()
        return ticket

    @property
    def holds(self):
        return [each for each in self.service.requests if each.path == "/holds"]


@pytest.fixture
def loans(database, clock, service, monkeypatch, tmp_path):
    """The examples' handlers are left out, for speed. A deploy ships those in `tmp_path`."""

    def shipped():
        return [sources.Shipped(path.stem, path, path) for path in tmp_path.glob("*.json")]

    examples = Queue.objects.exclude(name__regex="^(delivery|schedule):")
    examples.update(active=None)
    Version.objects.filter(queue__in=examples).delete()
    monkeypatch.setattr(install, "shipped_workspaces", shipped)
    monkeypatch.setattr(sources, "shipped_workspaces", shipped)
    try:
        yield Loans(clock, service)
    finally:
        declarations.remove("loan")
