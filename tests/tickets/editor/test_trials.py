"""Try-it, and the toolbox."""

import msgspec
from django.db import connection
from django.test.utils import CaptureQueriesContext

from blocks.toolbox import toolbox
from tests.codegen import build, long
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import DECLINED_QUEUE, RETURN
from tests.support.sales import SALE_QUEUE, sales
from tests.tickets.editor.conftest import Author, declined
from tickets.declaring import registry
from tickets.engine import create
from tickets.models import Ticket
from tickets.simulation import samples


def try_out(author, workspace, queue=DECLINED_QUEUE, script=None, **inputs):
    inputs = msgspec.to_builtins(samples.form(queue)["inputs"]) | inputs
    return author.post("try", workspace=workspace, inputs=inputs, script=script or {}).json()


def offered(contract, queue):
    categories = toolbox(contract, queue)["contents"]
    return {block["type"] for each in categories for block in each.get("contents", ())}


@on_sqlite
def test_a_real_ticket_is_tried_at_another_time_and_nothing_is_written(publisher, shop):
    order = shop.assigned()
    real = publisher.get(f"tickets/{order.ticket_id}").json()
    assert "as if it had just entered DECLINED" in real["note"]
    script = {"answers": {RETURN: {"result": "refused", "code": "service_unavailable"}}}
    with CaptureQueriesContext(connection) as queries:
        told = try_out(
            publisher,
            declined(),
            script=script,
            context=real["context"],
            now="2999-01-01T00:00:00Z",
        )
    assert (told["summary"], told["last"]) == ("It moved the ticket to CLOSED.", "close")
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert publisher.get(f"tickets/{10**30}").status_code == 404


@on_sqlite
def test_a_next_pass_on_a_malformed_inbox_or_count_is_told_where(publisher):
    def next_pass(context, kept):
        inputs = msgspec.to_builtins(samples.form(DECLINED_QUEUE)["inputs"])
        inputs["context"] |= context
        after = {"due_at": None, "awaiting": [], "taken": [1], "spawned": 1, "kept": kept}
        return publisher.post("try", workspace=declined(), inputs=inputs, script={}, after=after)

    for wrong in ({"events": 1}, {"events": [{}]}, {"children": {"ended": None}}, {"children": []}):
        for told in (next_pass(wrong, {}), next_pass({}, wrong)):
            assert told.status_code == 400 and f"$.{next(iter(wrong))}" in told.text
    assert next_pass({"events": None, "children": None}, {}).status_code == 200


@on_sqlite
def test_a_runaway_loop_is_stopped_in_another_process(publisher, monkeypatch):
    monkeypatch.setattr("handlers.simulation.trials.run_pass", None)
    loop = build.forever(build.put("n", 1), id="loop")
    told = try_out(publisher, build.handler(loop, queue=DECLINED_QUEUE))
    assert told["ending"] == "processing_error" and "loop" in told["path"]


@on_sqlite
def test_effects_count_only_if_they_would_commit(database):
    workspace = long.handler(
        long.remember("n", 1), long.progress(50, "Half"), build.require("finish")
    )
    refused = {"answers": {"finish": {"result": "refused", "code": "unpaid"}}}
    with sales():
        author = Author(member_of("Handler author"), SALE_QUEUE)
        effects = try_out(author, workspace, SALE_QUEUE)["effects"]
        assert effects == ["Remember “n” as 1.", "Show 50% progress. Half."]
        assert try_out(author, workspace, SALE_QUEUE, refused)["effects"] == []


@on_sqlite
def test_an_event_that_is_taken_shows_its_payload(database):
    workspace = long.handler(long.wait_for("refused"), build.defer(5))
    event = {"id": 7, "name": "refused", "payload": {"why": "closed"}}
    with sales():
        author = Author(member_of("Handler author"), SALE_QUEUE)
        context = samples.form(SALE_QUEUE)["inputs"].context | {"events": [event]}
        told = try_out(author, workspace, SALE_QUEUE, context=msgspec.to_builtins(context))
    assert 'It took the event refused.\nPayload: why = "closed"' in told["lines"]


@on_sqlite
def test_a_real_tickets_secrets_stay_on_the_server(usher):
    with sales() as sale:
        ticket = create(sale, by="test", inputs={"card": "4242-4242"})
        Ticket.objects.filter(pk=ticket.pk).update(memory={"copy": "card 4242-4242"})
        response = Author(member_of("Handler author"), SALE_QUEUE).get(f"tickets/{ticket.pk}")
    assert response.json()["context"]["memory"] == {"copy": "card (secret)"}
    assert "4242-4242" not in response.text


@on_sqlite
def test_the_toolbox_offers_only_what_the_status_has_a_use_for(database):
    clauses = {"usher_on_cancel", "usher_on_failure", "usher_wait_children", "usher_wait_either"}
    selling = offered(long.CONTRACT, "sale:OPEN")
    assert clauses <= selling and "usher_handler" not in selling
    assert "usher_on_cancel" not in offered(long.CONTRACT, "sale:REJECTED")
    plain = offered(registry.contract(), DECLINED_QUEUE)
    assert "usher_attempt" in plain and not plain & {*clauses, "usher_call", "usher_call_code"}
