"""Workers and web processes of release 0.1.0 run beside those of this release."""

import os
import random

import pytest
from django.db import transaction
from msgspec.structs import replace

from backend.examples.shipping.partners import Order, Partners
from backend.examples.shipping.ticket_types import shipping
from blocks import contract as described
from tests.codegen import build, long
from tests.support import publishing, task_blocks
from tests.support.databases import on_postgres, on_sqlite
from tests.support.loans import FIRST, SECOND
from tests.support.orders import BOOKED_QUEUE, passes_of, status_of
from tests.support.waiting import wait_for
from tests.system import first_release
from tests.system.production import stop
from tickets import Calendar, Field, Http, Message, Operation, Status, TicketType
from tickets.declaring import registry
from tickets.declaring.types import declarations
from tickets.diagnosis import diagnose
from tickets.engine import create
from tickets.models import Pass, Queue, Ticket, Version, Worker
from tickets.operations import install

FINISH = build.require("finish")
SPAN = described.Field("input.span", "duration")


@pytest.fixture(scope="session")
def old_code(tmp_path_factory):
    return first_release.extract(tmp_path_factory.mktemp("release"))


@pytest.fixture
def fleet(old_code, database, tmp_path):
    with first_release.Fleet(old_code, tmp_path, database) as fleet:
        yield fleet
    print(fleet.log.read_text())  # Shown when the test fails.


@pytest.fixture
def partners():
    with Partners() as partners:
        yield partners


def addresses():
    """The variables that the fixture `service` has set."""
    kinds = ("USHER_SERVICE_", "USHER_DESTINATION_")
    return {name: value for name, value in os.environ.items() if name.startswith(kinds)}


def declare(name, *blocks, task=False, arguments=(), **options):
    """A type whose handler runs these blocks and then finishes the ticket."""
    statuses = [Status("OPEN", handled=True), Status("DONE", final=True)]
    ticket_type = TicketType(name, statuses=statuses, **options)
    ticket_type.move("finish", capability=f"{name}.finish", source="OPEN", target="DONE")
    if task:
        ticket_type.move(
            "sign", permission="tickets.add_note", source="OPEN", target="DONE", arguments=arguments
        )
        ticket_type.task("OPEN")
    install.prepare()
    publishing.publish(build.handler(*blocks, FINISH, queue=f"{name}:OPEN"), name=name)
    return ticket_type


def from_the_future(ticket_type):
    """The type, with a new value of each kind that a worker checks."""
    new = {
        "context": SPAN,
        "settings": described.Setting("PATIENCE", 1, type="days"),
        "actions": described.Action("stretch", ("OPEN",), capability="x", arguments=(SPAN,)),
        "events": described.Event("stretched", (SPAN,)),
        "messages": described.Message("text", "phone", (SPAN,), "sms"),
        "operations": Operation("peek", Http("warehouse", "HEAD", "/"), (SPAN,), key="day"),
    }
    parts = {
        part: (*(old for old in getattr(ticket_type, part) if old.name != each.name), each)
        for part, each in new.items()
    }
    return replace(ticket_type, **parts)


def errors(**which):
    return list(Pass.objects.filter(ending="processing_error", **which))


@on_sqlite
@pytest.mark.usefixtures("own_types")
def test_an_old_worker_runs_all_that_it_knows_whatever_else_is_declared(
    shop, service, fleet, monkeypatch
):
    service.answer = lambda request: (200, {"number": "P-1"}, {})
    pack = Operation("pack", Http("warehouse", "POST", "/"), result=(Field("number"),), key="stay")
    office = Calendar("office", zone="UTC", hours={"Mon-Fri": "09:00-17:00"})
    for_forms = [
        Field("size", optional=True, label="Size", choices={"s": "Small"}),
        Field("day", optional=True, format="date"),
        Field("price", "money", optional=True, currency="EUR"),
    ]
    declare("part", calendars=[office], task=True, arguments=for_forms)
    parcel = declare(
        "parcel",
        long.outside("pack"),
        long.remember("number", long.answer("pack.number")),
        long.once("tell", long.send("packed")),
        long.spawn("a", "part"),
        long.spawn("b", "part"),
        long.wait_children(),
        operations=[pack],
        messages=[Message("packed", "shop")],
        children=["part"],
    )
    timer = declare("timer", build.say(build.context("input.span")), inputs=[Field("span")])
    errand = declare("errand", long.attach("R-1"))
    letter = declare("letter", build.say(long.is_working_time(long.NOW)), calendars=[office])
    parcels = [create(parcel, by="test", lane=lane, priority=1) for lane in "aab"]
    too_new = [create(timer, by="test", inputs={"span": "PT1H"}), create(errand, by="test")]
    too_new.append(create(letter, by="test"))
    too_new.append(create(declare("chore", task_blocks.remind(1), task=True), by="test"))
    order = shop.declined()
    future = described.Contract(tuple(map(from_the_future, registry.contract().types)))
    monkeypatch.setattr(registry, "contract", lambda: future)

    fleet.start_worker("old", old=True, **addresses())
    unfinished = Ticket.objects.filter(type__in=("parcel", "part", "delivery"), finished_at=None)
    wait_for(lambda: not unfinished.exists() and status_of(order) == "PENDING", timeout=120)
    wait_for(lambda: all(errors(ticket=each) for each in too_new))

    assert Worker.objects.get().older_release == "0.1.0"
    assert {row.ticket_id for row in errors()} == {each.pk for each in too_new}
    assert Ticket.objects.filter(type="part", status="DONE").count() == 6
    assert Ticket.objects.get(pk=parcels[0].pk).memory == {"number": "P-1"}
    assert sorted(request.path for request in service.requests) == ["/"] * 3 + ["/hooks"] * 3
    for ticket, cause in zip(
        too_new, ("duration", "usher_attach", "usher_is_working_time", "usher_remind"), strict=True
    ):
        why = diagnose(ticket.pk)
        assert "too old" in why.summary and cause in str(why)


@on_sqlite
@pytest.mark.usefixtures("own_types")
def test_an_old_worker_retries_a_renamed_call_under_its_first_key(clock, service, fleet):
    def operation(name, **options):
        return Operation(
            name, Http("warehouse", "POST", "/"), retries=(600,), key="ticket", **options
        )

    service.answer = lambda request: 503
    ticket = create(
        declare("bill", long.outside("charge"), operations=[operation("charge")]), by="t"
    )
    fleet.start_worker("old", old=True, **addresses())
    wait_for(ticket.passes.exists, timeout=120)

    declarations.remove("bill")
    renamed = [operation("collect", was=["charge"])]
    declare("bill", long.outside("collect"), operations=renamed)
    service.answer = lambda request: 200
    clock.advance(minutes=11)
    wait_for(Ticket.objects.filter(pk=ticket.pk, status="DONE").exists)
    first, second = (request.headers["idempotency-key"] for request in service.requests)
    assert first == second


@on_postgres
def test_either_worker_runs_on_the_old_web_and_on_both_while_handlers_are_kept(
    shop, partners, old_code, fleet, monkeypatch
):
    released = (old_code / "blocks/workspaces/open_service_request_booked.json").read_text()
    booked = Version.objects.filter(queue=BOOKED_QUEUE)
    booked.update(workspace=released)
    with monkeypatch.context() as first_migrate:
        first_migrate.setenv("USHER_KEEP_HANDLERS", "1")
        assert install.prepare() == []
    fleet.start_old_web()

    def see_orders_through():
        with transaction.atomic():  # Or a worker would race these actions.
            order = shop.declined()
        key = f"A-{len(partners.orders)}"
        partners.orders[key] = Order("paid")
        shipment = Ticket.objects.filter(pk=create(shipping, by="test", key=key).pk)
        wait_for(lambda: status_of(order) == "PENDING", timeout=120)
        wait_for(shipment.filter(status="IN_TRANSIT").exists, timeout=120)

    chance = random.Random(1)
    for name, old in (("new", False), ("old", True)):
        fleet.goes_to_old = lambda route: True
        worker = fleet.start_worker(name, old=old, **partners.variables())
        see_orders_through()
        fleet.goes_to_old = lambda route: chance.random() < 0.5
        see_orders_through()
        if not old:
            assert stop(worker) == 0

    fleet.goes_to_old = lambda route: False
    [published] = install.prepare()
    assert Queue.objects.get(name=BOOKED_QUEUE).active == published
    see_orders_through()
    wait_for(Pass.objects.filter(version=published).exists)
    assert errors() == []
    assert [each.call for each in partners.heard].count("ship") == len(partners.orders)
    assert set(Pass.objects.values_list("worker", flat=True)) == {"new", "old"}


@on_sqlite
def test_an_old_worker_gets_over_an_old_webs_contract_without_a_restart(clock, shop, fleet):
    fleet.start_old_web()
    fleet.goes_to_old = lambda route: route == "versions"
    order = shop.booked()
    fleet.start_worker("old", old=True)
    wait_for(lambda: passes_of(order), timeout=120)
    assert "search_started_at" in diagnose(order.ticket_id).summary

    fleet.goes_to_old = lambda route: False
    clock.advance(minutes=1)
    wait_for(lambda: status_of(order) == "PENDING")


@on_sqlite
def test_an_old_worker_repeats_no_call_after_a_rename(fleet, loans):
    answered = loans.under_way()
    loans.service.answer = lambda request: 503
    failed = loans.under_way()
    loans.deploy(FIRST, SECOND)
    loans.publish()
    loans.service.answer = lambda request: (200, {"shelf": "B7"}, {})
    loans.clock.advance(hours=2)
    fleet.start_worker("old", old=True, **addresses())
    lent = Ticket.objects.filter(pk__in=[answered.pk, failed.pk], status="LENT_2")
    wait_for(lambda: lent.count() == 2)
    _, attempt, retry = (each.headers["idempotency-key"] for each in loans.holds)
    assert attempt == retry
