"""The engine's public functions say what they take, when they are given something else."""

from decimal import Decimal
from fractions import Fraction

import pytest

from backend.orders.models import Order
from backend.orders.ticket_types import service_request
from tests.support.databases import on_sqlite
from tickets import Event, Status, TicketType, engine
from tickets.errors import BadArguments

pytestmark = on_sqlite


def test_a_name_a_model_or_a_row_is_explained(shop):
    order = shop.declined()
    for given in ("service_request", Order, order):
        for function, arguments, options in [
            (engine.create, [order], {"by": "test"}),
            (engine.create_many, [[order]], {"by": "test"}),
            (engine.adopt, [Order.objects.all()], {"by": "test"}),
            (engine.by_reference, ["r-1"], {}),
            (engine.wake, [], {}),
        ]:
            with pytest.raises(BadArguments, match="Give the TicketType itself"):
                function(given, *arguments, **options)
    for words, call in [
        ("a Ticket or its id", lambda: engine.wake(service_request, order)),
        ("a Ticket or its id", lambda: engine.post_event(order, "paid", id="1", by="test")),
        ("`by` is a user", lambda: engine.act(order.ticket_id, "cancel", by=None)),
        ("a model class", lambda: engine.bulk_create("Order", [])),
    ]:
        with pytest.raises(BadArguments, match=words):
            call()


def test_an_id_does_for_a_ticket(database, own_types):
    kind = TicketType("door", statuses=[Status("SHUT", handled=True)], events=[Event("knock")])
    ticket = engine.create(kind, by="test")
    engine.wake(kind, str(ticket.pk))
    ticket.refresh_from_db()
    assert ticket.wake_count == 1
    engine.post_event(ticket.pk, "knock", id="1", by="test")
    assert engine.send_event(ticket, "knock", id="1", by="test") == "duplicate"


def test_an_id_may_be_any_kind_of_whole_number(database, own_types):
    kind = TicketType("door", statuses=[Status("SHUT", handled=True)], events=[Event("knock")])
    ticket = engine.create(kind, by="test")
    for number in (Decimal, float, Fraction):
        engine.send_event(number(ticket.pk), "knock", id=number.__name__, by="test")
    assert ticket.events.count() == 3
    for wrong in (ticket.pk + 0.5, float("inf"), Decimal("NaN"), str(ticket.pk), None):
        with pytest.raises(BadArguments, match="a Ticket or its id"):
            engine.send_event(wrong, "knock", id="wrong", by="test")
