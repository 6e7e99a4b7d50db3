"""A small ticket type with events and children, whose passes a test makes by hand."""

from tests.codegen import build, long
from tests.support import publishing
from tests.support.backend import client_with_key
from tests.support.own_types import install_own_types
from tickets import CANCEL, Event, Field, Status, TicketType
from tickets.engine import keys

WORKING, RESTING = "job:WORKING", "job:RESTING"


def _idle_handler(queue, child):
    """It does nothing when it runs, but has a block for each effect that a test makes by hand."""
    events = ["reply", "ping"] if queue == WORKING else ["reply"]
    blocks = [long.remember("n", 1), long.progress(1), long.spawn("a", child)]
    never = build.block("controls_if", IF0=False, DO0=(*blocks, *map(long.wait_for, events)))
    return build.handler(never, beside=[long.on_cancel()] * (queue == WORKING), queue=queue)


def declare_jobs(child="job"):
    """The type, and a handler API client that may do all of it."""
    job = TicketType(
        "job",
        statuses=[
            Status("WORKING", handled=True),
            Status("RESTING", handled=True, resting=True),
            Status("DONE", final=True),
        ],
        inputs=[Field("size", "number", optional=True)],
        events=[
            Event("reply", (Field("ok", "boolean", optional=True),), ("WORKING", "RESTING")),
            Event("ping", expires_after=60),
            Event(CANCEL),
        ],
        children=[child],
    )
    both = ["WORKING", "RESTING"]
    job.move("finish", capability="job.move", source=both, target="DONE", outcome="finished")
    job.move("rest", capability="job.move", source="WORKING", target="RESTING", outcome="gave up")
    job.move("again", capability="job.move", source=both, target="WORKING")
    job.move("note", capability="job.move", permission="tickets.add_event", source=both)
    install_own_types()
    for queue in (WORKING, RESTING):
        publishing.publish(_idle_handler(queue, child), name="job")
    _, secret = keys.create_key("jobs", queues=[WORKING, RESTING], capabilities=["job.move"])
    client = client_with_key(secret)
    client.post("schedule/", {"worker": "jobs", "interval": 86400})
    return job, client
