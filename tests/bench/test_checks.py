"""Each job's check accepts a peer's real result, and refuses each way of spoiling it."""

import os
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from backend.orders.models import Offer, Order
from backend.orders.ticket_types import service_request
from tests.bench import creation, data, outside
from tests.bench.contender import Contender
from tests.bench.jobs import CALLS, OFFER, RETURN, WEBHOOK
from tests.bench.peers import calls, offer, returns, webhook
from tests.support.databases import on_postgres
from tickets.models import Delivery, Move, Ticket

pytestmark = on_postgres


@pytest.fixture(scope="module")
def other_system():
    with patch.dict(os.environ), outside.running():
        yield


def refuses(job, tickets, count, received=(), contender=Contender):
    with pytest.raises(SystemExit, match=count):
        job.verify(tickets, contender, received)


def with_headers(request, **headers):
    changed = {name.replace("_", "-"): value for name, value in headers.items()}
    return request._replace(headers=request.headers | changed)


def test_returns(database):
    tickets = RETURN.add(4)
    returns.handle(tickets[0])
    returns.by_sql(tickets[1:2])
    refuses(RETURN, tickets, "'moves': 2")
    returns.handle_many(tickets)
    RETURN.verify(tickets, Contender, [])
    keeps_records = SimpleNamespace(last_written="tickets_pass")
    refuses(RETURN, tickets, "'last written': 0", contender=keeps_records)
    Order.objects.filter(ticket=tickets[0]).update(provider=data.provider())
    refuses(RETURN, tickets, "'no provider': 3")
    Ticket.objects.filter(pk=tickets[0]).update(status="DECLINED")
    refuses(RETURN, tickets, "'in that status': 3")


def test_offers(database):
    tickets = OFFER.add(3)
    for each in tickets:
        offer.handle(each)
    OFFER.verify(tickets, Contender, [])
    first, second, *_, last = Offer.objects.order_by("pk")
    assert Offer.objects.values("provider").distinct().count() == 9
    Offer.objects.filter(pk=first.pk).update(provider=second.provider)
    refuses(OFFER, tickets, "'three offers': 2")
    last.pk = None
    last.save()
    refuses(OFFER, tickets, "'three offers': 1")


def test_calls(database, other_system):
    tickets = CALLS.add(2)
    for each in tickets:
        calls.handle(each)
    received = first, second, *rest = outside.received()
    CALLS.verify(tickets, Contender, received)
    for spoilt in ([first, *rest], [second, first, *rest], [first, *received]):
        refuses(CALLS, tickets, "in order': 1", spoilt)
    for key in (first.headers["idempotency-key"], ""):
        spoilt = [first, with_headers(second, idempotency_key=key), *rest]
        refuses(CALLS, tickets, "'keys of their own': 1", spoilt)


def test_webhooks(database, other_system):
    tickets = WEBHOOK.create(SimpleNamespace(add_deliveries=webhook.add), WEBHOOK.add(3))
    for ticket in webhook.first_in_line(tickets):
        while ticket:
            ticket = webhook.handle(ticket)
    received = first, second, third = outside.received()
    WEBHOOK.verify(tickets, Contender, received)
    refuses(WEBHOOK, tickets, "'in order': 1", [second, first, third])
    refuses(WEBHOOK, tickets, "'sent': 2", [first, second])
    refuses(WEBHOOK, tickets, "'sent': 4", [*received, third])
    refuses(WEBHOOK, tickets, "'signed': 2", [first, second, third._replace(body=f"{third.body} ")])
    again = with_headers(third, webhook_id=first.headers["webhook-id"])
    refuses(WEBHOOK, tickets, "'ids': 2", [first, second, again])
    Delivery.objects.filter(ticket=tickets[0]).update(ended=False)
    refuses(WEBHOOK, tickets, "'ended': 2", received)


def test_creation(database):
    assert creation.of_orders(3).keys() == {"create", "create_many"}
    Move.objects.first().delete()
    with pytest.raises(SystemExit, match="'moves': 3"):
        creation.verify(service_request, 4, Order.objects.all())
