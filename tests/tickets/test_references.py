"""A ticket is found by another system's name for it."""

from urllib.parse import quote

import msgspec
import pytest
from django.core.management import call_command

from handlers import wire
from handlers.record import Effects
from tests.codegen import build, long
from tests.support.backend import member_of
from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import together
from tests.support.own_types import install_own_types
from tests.support.publishing import publish
from tests.tickets.editor.conftest import Author
from tickets import Event, Field, Refused, Status, TicketError, TicketType
from tickets.declaring.types import NAME
from tickets.engine import act, by_reference, create
from tickets.models import Reference
from tickets.simulation import samples
from tickets.testing.worker import InProcessWorker

QUEUE = "bill:OPEN"
ATTACH = long.attach(build.context("input.payment"))


@pytest.fixture
def bill(database, clock, own_types):
    declared = TicketType(
        "bill",
        statuses=[Status("OPEN", handled=True), Status("PAID", final=True)],
        inputs=[Field("payment", optional=True)],
        events=[Event("settled")],
    )
    declared.move("pay", capability="bill.pay", source="OPEN", target="PAID")

    @declared.action(
        "charge",
        source="OPEN",
        capability="bill.pay",
        refusals=["declined"],
        arguments=[Field("payment")],
    )
    def charge(subject, call):
        call.attach(call.arguments["payment"])
        if call.arguments["payment"] == "bad card":
            raise Refused("declined")

    install_own_types()
    return declared


def draw(*statements):
    publish(build.handler(*statements, queue=QUEUE), "bill")


def new(bill, payment=None):
    return create(bill, by="test", inputs={"payment": payment})


def charge(ticket, payment):
    try:
        return act(ticket, "charge", by="test", arguments={"payment": payment})
    except TicketError as error:
        return error.code


def attached():
    return set(Reference.objects.values_list("ticket", "value"))


def test_an_action_attaches_once_and_only_if_it_succeeds(bill):
    first, second = new(bill), new(bill)
    assert [charge(first, "p1"), charge(first, "p1")] == ["OPEN", "OPEN"]
    assert charge(second, "bad card") == "declined"
    assert charge(second, "p1") == "reference_taken"
    assert attached() == {(first.pk, "p1")}
    assert by_reference(bill, "p1") == first


@on_sqlite
def test_each_type_has_its_own_references(bill):
    refund = TicketType("refund", statuses=[Status("OPEN")])
    refund.action("link", source="OPEN")(lambda subject, call: call.attach(7))
    first, second = new(bill), create(refund, by="test")
    charge(first, "7")
    act(second, "link", by="test")
    assert (by_reference(bill, 7), by_reference(refund, "7")) == (first, second)


@on_postgres
def test_of_tickets_that_race_for_a_reference_one_has_it(bill):
    tickets = [new(bill) for _ in range(4)]
    outcomes = together(*(lambda each=each: charge(each, "p1") for each in tickets))
    assert sorted(outcomes) == ["OPEN", *["reference_taken"] * 3]
    assert by_reference(bill, "p1") == tickets[outcomes.index("OPEN")]


@pytest.mark.parametrize("ending", [build.require("pay"), build.defer(60)], ids=["act", "defer"])
def test_a_clash_in_a_batch_fails_one_ticket(bill, usher, ending):
    draw(ATTACH, ending)
    tickets = [new(bill, payment) for payment in ("p1", "p1", "p2")]
    usher.run()
    [loser] = {*tickets[:2]} - {by_reference(bill, "p1")}
    errors = {each: each.passes.get().record.error_code for each in tickets}
    assert errors == dict.fromkeys(tickets, "") | {loser: "reference_taken"}
    assert by_reference(bill, "p2") == tickets[2]


@on_sqlite
def test_a_pass_that_fails_attaches_nothing(bill, usher):
    draw(ATTACH, build.require("charge", payment="bad card"))
    ticket = new(bill, "p1")
    usher.run()
    assert usher.ticket(ticket).last_ending == "processing_error"
    assert attached() == set()


@on_sqlite
def test_an_event_that_comes_before_its_reference_is_to_be_sent_again(bill, usher, api):
    draw(ATTACH, long.wait_for("settled"), build.require("pay"))
    reference = "a:b@c d?e#f%2Fé+."
    ticket, address = new(bill, reference), f"tickets/bill@{quote(reference, safe='')}/"
    event = {"id": "1", "name": "settled"}
    early = api.post(f"{address}events/", event)
    assert (early.status_code, early.json()["code"]) == (503, "unknown_reference")
    assert early["Retry-After"] == "5"
    assert (
        api.get(address).status_code == api.post("tickets/no@p/events/", event).status_code == 404
    )

    usher.run()
    assert api.post(f"{address}events/", event).status_code == 202
    usher.run()
    assert api.get(address).json()["status"] == "PAID"
    listed = api.get(f"tickets/{ticket.pk}/references/").json()["results"]
    assert listed == [{"reference": reference}]


@on_sqlite
def test_a_key_may_still_hold_an_at_sign(bill, api):
    ticket = create(bill, by="test", key="ann@example.org")
    assert api.get("tickets/bill:ann@example.org/").json()["id"] == ticket.pk


@on_sqlite
def test_what_cannot_be_part_of_an_address_is_refused(bill, usher):
    draw(ATTACH, build.defer(60))
    wrong = ["a/b", "a\nb", "x" * 201]
    tickets = [new(bill, each) for each in (*wrong, None)]
    usher.run()
    assert {each.passes.get().record.error_code for each in tickets} == {"bad_reference"}
    assert {charge(tickets[0], each) for each in wrong} == {"bad_reference"}


@on_sqlite
@pytest.mark.parametrize("ending", [build.require("pay"), build.defer(60)], ids=["act", "defer"])
def test_references_travel_with_a_delivery_that_an_older_backend_refuses(bill, ending):
    draw(ATTACH, ending)
    new(bill, "p1")
    worker, sent = InProcessWorker(), []
    send = worker.send

    def listen(method, path, body):
        if path == "actions/":
            sent.extend(each["effects"] for each in msgspec.json.decode(body)["actions"])
        if path == "reports/":
            sent.extend(r["record"].get("effects") for r in msgspec.json.decode(body)["reports"])
        return send(method, path, body)

    worker.send = listen
    worker.drain()
    [effects] = filter(None, sent)
    assert msgspec.convert(effects, Effects).deliveries == [wire.REFERENCES_GUARD]
    assert not NAME.fullmatch(wire.REFERENCES_GUARD.message)


@on_sqlite
def test_try_it_scenarios_and_diagrams_show_the_block(bill, tmp_path, capsys):
    workspace = build.handler(long.attach(7), build.require("pay"), queue=QUEUE)
    author = Author(member_of("Handler author"), QUEUE)
    inputs = msgspec.to_builtins(samples.form(QUEUE)["inputs"])
    tried = author.post("try", workspace=workspace, inputs=inputs, script={}).json()
    assert tried["effects"] == ["Attach the reference “7”."]
    (file := tmp_path / "bill.json").write_text(workspace)
    call_command("scenarios", str(file), "--json")
    assert "attaches a reference" in capsys.readouterr().out
    call_command("diagram", str(file), "--format", "mermaid")
    assert "ttach reference 7" in capsys.readouterr().out


@on_sqlite
def test_the_desk_finds_and_shows_a_reference(bill, client):
    ticket, _ = new(bill), new(bill)
    charge(ticket, "<b>p1")
    client.force_login(member_of("Support"))
    found = client.get("/admin/tickets/ticket/", {"q": "<b>p1"}).context["cl"].result_list
    assert list(found) == [ticket]
    assert "&lt;b&gt;p1</code>" in client.get(f"/admin/tickets/ticket/{ticket.pk}/change/").text
