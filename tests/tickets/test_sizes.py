"""What a person is told when an event or a memory is too large."""

from tests.codegen.build import handler
from tests.codegen.long import end, remember
from tests.support import publishing
from tests.support.databases import on_sqlite
from tests.support.jobs import WORKING
from tickets.engine import create

pytestmark = on_sqlite
LIMIT = 16 * 1024


def test_an_event_one_byte_too_large_is_refused_and_leaves_its_id_free(jobs, api):
    ticket = create(jobs[0], by="test")

    def send(size):
        payload = {"x": "y" * (size - len('{"x":""}'))}
        body = {"id": "1", "name": "reply", "payload": payload}
        return api.post(f"tickets/{ticket.pk}/events/", body)

    refused = send(LIMIT + 1)
    assert refused.status_code == 413
    assert refused.json()["detail"] == "The payload may take 16384 bytes, not 16385."
    assert send(LIMIT).json() == {"state": "waiting"}


def test_too_much_memory_keeps_nothing_and_the_desk_says_why(jobs, usher):
    blocks = remember("small", 1), remember("big", "x" * LIMIT, id="big"), end("finished")
    publishing.publish(handler(*blocks, queue=WORKING), name="job")
    ticket = create(jobs[0], by="test")
    usher.run()
    assert (usher.ticket(ticket).status, usher.ticket(ticket).memory) == ("WORKING", None)
    assert ticket.passes.get().record.block == "big"
    assert "memory would take 16,404 bytes, and may take 16,384" in usher.why(ticket).summary
