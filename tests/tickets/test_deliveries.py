"""Deliveries, through the shipped handler, to real servers."""

import itertools
import threading

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from standardwebhooks import Webhook

from handlers import record
from tests.support.backend import client_for, member_of
from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import together
from tests.support.orders import BOOKED_QUEUE, do
from tests.support.outside import SECRET
from tests.tickets.test_admin import logged_in
from tickets import (
    BadArguments,
    Event,
    Field,
    Forbidden,
    Message,
    Refused,
    Status,
    TicketError,
    TicketType,
)
from tickets.builtin.deliveries.checks import check_deliveries
from tickets.builtin.deliveries.ticket_type import RETRIES
from tickets.deliveries import deliver
from tickets.engine import act, actions, create, send_event
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.models import Delivery, Pass, Ticket
from tickets.testing.kit import Kit

PENDING = "delivery:PENDING"
LETTER = (Field("to"), Field("subject"), Field("body", secret=True))


@pytest.fixture
def member(database, clock, own_types):
    member = TicketType(
        "member",
        statuses=[Status("NEW")],
        messages=[
            Message("hello", "shop", (Field("n", "number"),)),
            Message("welcome", "mail", LETTER, kind="mail"),
        ],
        events=[
            Event("delivery.refused"),
            Event("delivery.dead"),
            Event("code", (Field("pin", secret=True),)),
        ],
    )

    @member.action("greet", source="NEW", refusals=["shy"], arguments=[Field("shy", "boolean")])
    def greet(subject, call):
        deliver(call.ticket, "hello", n=1)
        if call.arguments["shy"]:
            raise Refused("shy")

    return member


@pytest.fixture
def sender(member):
    return create(member, by="test", key="ada")


@pytest.fixture
def usher(member, clock):
    return Kit(clock)


def status(ticket):
    return Ticket.objects.get(pk=ticket.pk).status


def numbers(service):
    return [request.json["data"]["n"] for request in service.requests]


def welcome(sender, body="Open https://example.org/hush"):
    return deliver(sender, "welcome", to="ada@example.org", subject="Welcome", body=body)


def test_an_actions_deliveries_are_sent_in_order_and_only_if_it_commits(sender, usher, service):
    with pytest.raises(Refused):
        act(sender, "greet", by="test", arguments={"shy": True})
    effects = record.Effects(deliveries=[record.Delivery("hello", {"n": n}) for n in (2, 3)])
    request = Request(sender.pk, "greet", {"shy": False}, effects=effects)
    actions.perform([request], Actor("test"))
    usher.run(PENDING)
    assert numbers(service) == [1, 2, 3]
    first = service.requests[0]
    assert Webhook(SECRET).verify(first.body, first.headers) == {
        "type": "hello",
        "timestamp": "2030-01-07T09:00:00Z",
        "ticket": {"id": sender.pk, "type": "member", "key": "ada"},
        "data": {"n": 1},
    }
    assert len({request.headers["webhook-id"] for request in service.requests}) == 3


@on_sqlite
def test_a_delivery_of_a_kind_from_the_future_waits_and_uses_up_no_retry(sender, usher):
    future = deliver(sender, "hello", n=1)
    known = welcome(sender)
    Delivery.objects.filter(ticket=future).update(kind="sms")
    usher.skip(minutes=2)
    assert (status(future), status(known)) == ("PENDING", "DELIVERED")
    assert not usher.ticket(future).stay_memory
    assert "too old" in usher.why(future).summary and "sms" in usher.why(future).summary


@on_sqlite
def test_it_backs_off_dies_holds_back_its_line_and_is_retried_by_support(sender, usher, service):
    service.answer = lambda request: 503
    first, second = deliver(sender, "hello", n=1), deliver(sender, "hello", n=2)
    usher.skip(days=3)
    times = [int(request.headers["webhook-timestamp"]) for request in service.requests]
    assert [b - a for a, b in itertools.pairwise(times)] == [each.default for each in RETRIES]
    assert (status(first), status(second), set(numbers(service))) == ("DEAD", "PENDING", {1})
    [event] = sender.events.all()
    about = {"delivery": first.pk, "message": "hello", "destination": "shop", "error": "http_503"}
    assert (event.name, event.payload) == ("delivery.dead", about)

    with pytest.raises(Forbidden):
        act(first, "retry", by=member_of("Handler author"))
    service.answer = lambda request: 204
    act(first, "retry", by=member_of("Support"))
    usher.run()
    assert numbers(service)[-2:] == [1, 2]
    assert len({request.headers["webhook-id"] for request in service.requests[:-1]}) == 1
    assert (status(first), status(second)) == ("DELIVERED", "DELIVERED")


def test_the_list_has_the_latest_error_and_attempt_for_no_more_queries(
    member, sender, usher, service
):
    desk = logged_in(member_of("Support"))

    def cells():
        with CaptureQueriesContext(connection) as queries:
            page = desk.get("/admin/tickets/delivery/").context["cl"]
        shown, row = page.model_admin, list(page.result_list)[-1]
        return shown.attempts(row), shown.short_error(row).partition(":")[0], len(queries)

    deliver(sender, "hello", n=1)
    assert cells()[:2] == (None, "-")
    service.answer = lambda request: 503 if len(service.requests) < 4 else 500
    usher.skip(minutes=15)
    attempts, error, queries = cells()
    assert (attempts, error, len(service.requests)) == (6, "http_500", 6)

    for _ in range(3):
        deliver(create(member, by="test"), "hello", n=2)
    usher.run()
    assert cells()[2] == queries
    service.answer = lambda request: 204
    usher.skip(hours=1)
    assert cells()[:2] == (7, "-")
    searches = (desk.get("/admin/tickets/delivery/", {"q": term}) for term in ("ELL", "goodbye"))
    assert [each.context["cl"].result_count for each in searches] == [4, 0]


@on_sqlite
def test_retry_after_outlasts_the_backoff(sender, usher, service):
    service.answer = lambda request: (429, b"", {"Retry-After": "90"})
    deliver(sender, "hello", n=1)
    usher.skip(seconds=89)
    assert len(service.requests) == 1
    usher.skip(seconds=1)
    assert len(service.requests) == 2


@on_sqlite
def test_a_dead_one_holds_back_only_its_own_line(member, sender, usher, service, mailbox):
    service.answer = lambda request: 410 if request.json["data"]["n"] == 1 else 200
    dead, held = deliver(sender, "hello", n=1), deliver(sender, "hello", n=2)
    others = [welcome(sender), deliver(create(member, by="test"), "hello", n=3)]
    usher.run()
    assert [*map(status, [dead, held, *others])] == ["DEAD", "PENDING", "DELIVERED", "DELIVERED"]
    desk, url = logged_in(member_of("Operator")), "/admin/tickets/delivery/"
    assert "http_410" in desk.get(url, {"destination": "shop"}).text
    form = desk.get(f"{url}{dead.delivery.pk}/change/").context["desk"]
    [discard] = [each.id for each in form["operations"] if each.label == "Discard"]
    desk.post(
        form["operate_url"], {"operation": discard, "tickets": form["stays"], "reason": "Gone"}
    )
    usher.run()
    assert status(held) == "DELIVERED"


@on_sqlite
def test_a_refused_recipient_comes_back_as_an_event_and_holds_nothing_back(sender, usher, mailbox):
    mailbox.to_recipient = "550 5.1.1 No such user"
    mails = [welcome(sender), welcome(sender)]
    usher.run()
    assert [*map(status, mails)] == ["REFUSED", "REFUSED"]
    events = [(event.name, event.payload["to"]) for event in sender.events.all()]
    assert events == [("delivery.refused", "ada@example.org")] * 2


@on_sqlite
def test_a_secret_reaches_the_mail_and_no_record_page_or_route(sender, usher, mailbox):
    support = member_of("Support")
    desk, api = logged_in(support), client_for(support)
    mailbox.to_content = "451 Later"
    mail = welcome(sender, "hush " * 1000)
    send_event(sender, "code", id="1", by="test", payload={"pin": "hush"})
    usher.run()
    for ticket in (sender, mail):
        page = desk.get(f"/admin/tickets/ticket/{ticket.pk}/change/").text
        assert "Delivery welcome: pending" in page
        assert "Body: (secret)" in page
        routes = (f"tickets/{ticket.pk}/{each}" for each in ("", "passes/", "events/", "history/"))
        answers = [api.get(route) for route in routes]
        assert {answer.status_code for answer in answers} == {200}
        assert "hush" not in page + "".join(answer.text for answer in answers)

    mailbox.to_content = "250 OK"
    usher.skip(seconds=1)
    assert mailbox.mails[0].get_content().split() == ["hush"] * 1000
    assert mail.passes.count() == 2
    assert "hush" not in str([*Pass.objects.values(), *Delivery.objects.values()])


@on_sqlite
def test_a_wrong_message_is_refused_at_once(sender):
    with pytest.raises(BadArguments, match="no message 'bye'"):
        deliver(sender, "bye")
    with pytest.raises(BadArguments, match="n is required"):
        deliver(sender, "hello")
    with pytest.raises(TicketError, match="may take 49152 bytes"):
        welcome(sender, "x" * 50_000)
    assert not Delivery.objects.exists()


@on_postgres
def test_one_added_while_its_predecessor_is_ending_is_still_woken(sender, usher, service):
    service.answer = lambda request: 410 if request.json["data"]["n"] == 1 else 200
    first = deliver(sender, "hello", n=1)
    usher.run()
    ending, held = threading.Event(), threading.Event()

    def discard():
        with transaction.atomic():
            act(first, "discard", by="test")
            ending.set()
            assert held.wait(30)

    def add():
        assert ending.wait(30)
        second = deliver(sender, "hello", n=2)
        usher.run()
        held.set()
        return second

    _, second = together(discard, add)
    assert second.passes.get().record.reason == "wait_for_an_earlier_delivery"
    usher.run()
    assert status(second) == "DELIVERED"


def test_a_subscriber_hears_of_an_orders_statuses_and_offers_in_order(
    shop, worker, service, monkeypatch
):
    monkeypatch.setenv("USHER_SUBSCRIPTIONS", " shop = service_request, offers ;")
    order = shop.booked()
    worker.drain(BOOKED_QUEUE)
    first, second = (provider.pk for provider in shop.providers)
    do(order, "take", provider=second)
    worker.drain(PENDING)
    bodies = [request.json for request in service.requests]
    assert {body["ticket"]["id"] for body in bodies} == {order.ticket_id}
    shown = ("from", "to", "provider", "state")
    assert [(b["type"], *(b["data"][k] for k in shown if k in b["data"])) for b in bodies] == [
        ("ticket.status_changed", None, "BOOKED"),
        ("offer.made", first),
        ("offer.made", second),
        ("ticket.status_changed", "BOOKED", "PENDING"),
        ("offer.closed", second, "taken"),
        ("offer.closed", first, "lapsed"),
        ("ticket.status_changed", "PENDING", "ASSIGNED"),
    ]


@on_sqlite
def test_a_move_that_nobody_subscribes_to_costs_no_query(shop, settings):
    settings.USHER_SUBSCRIPTIONS = {"shop": ["service_request:DECLINED"]}
    with CaptureQueriesContext(connection) as queries:
        order = shop.assigned()
    assert not any("delivery" in query["sql"] for query in queries)
    shop.by_provider(order, "decline")
    assert Delivery.objects.get().fields["to"] == "DECLINED"


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("shop=service_requests", "no topic 'service_requests'"),
        ("shop=delivery:DEAD", "no topic 'delivery:DEAD'"),
        ("shop", "a list of topics"),
        ({"shop": "offers"}, "a list of topics"),
        ("https://shop.example=offers", "not an address"),
    ],
)
def test_a_wrong_subscription_stops_the_start(settings, value, said):
    settings.USHER_SUBSCRIPTIONS = value
    [error] = check_deliveries()
    assert said in error.msg


def test_a_mail_with_other_fields_stops_the_start(own_types):
    note = Message("note", "mail", (Field("to"), Field("text")), kind="mail")
    TicketType("noter", statuses=[Status("NEW")], messages=[note])
    [error] = check_deliveries()
    assert "to, subject, body" in error.msg
