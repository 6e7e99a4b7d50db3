"""A small ticket type with events and children, whose passes a test makes by hand."""

import json

from tests.support import publishing
from tests.support.backend import client_with_key
from tickets import CANCEL, Event, Field, Status, TicketType
from tickets.engine import keys
from tickets.operations import install

WORKING, RESTING = "job:WORKING", "job:RESTING"


def declare_jobs():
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
        children=["job"],
    )
    both = ["WORKING", "RESTING"]
    job.move("finish", capability="job.move", source=both, target="DONE", outcome="finished")
    job.move("rest", capability="job.move", source="WORKING", target="RESTING", outcome="gave up")
    job.move("again", capability="job.move", source=both, target="WORKING")
    job.move("note", capability="job.move", permission="tickets.add_event", source=both)
    install.prepare()
    for queue in (WORKING, RESTING):
        root = {"type": "usher_handler", "fields": {"QUEUE": queue}}
        publishing.publish(json.dumps({"blocks": {"blocks": [root]}}), name="job")
    _, secret = keys.create_key("jobs", queues=[WORKING, RESTING], capabilities=["job.move"])
    client = client_with_key(secret)
    client.post("schedule/", {"worker": "jobs", "interval": 86400})
    return job, client
