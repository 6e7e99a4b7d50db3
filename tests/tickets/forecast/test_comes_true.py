"""Over random histories, what a forecast says is what then happens, and it leaves no trace."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from random import Random

from backend.examples.reservation.ticket_types import reservation
from backend.examples.tournament.ticket_types import tournament
from tests.support.databases import on_postgres, on_sqlite
from tests.support.orders import do, status_of
from tests.tickets.forecast.support import foresee, whole_database
from tickets import Refused, Stale
from tickets.diagnosis import diagnose
from tickets.engine import act, create, send_event

BUTTONS = (None, "hold", "release-hold", "release-hold", "pay", "release-provider", "write-off")


def check(usher, hints, ticket, action=None, queues=()):
    """Forecast, then do it. Returns the statuses before and after, or None if it was not known."""
    now, sent = usher.ticket(ticket), len(hints)
    # Reading every table takes longer than all the rest, so it is done for every third ticket.
    rows = whole_database if now.pk % 3 == 1 else dict
    start, before = now.status, rows()
    found = foresee(ticket, action)
    assert (rows(), len(hints)) == (before, sent)
    if action:
        with suppress(Refused, Stale):
            act(ticket, action, by="test", arguments={} if action == "pay" else {"reason": "x"})
    usher.run(*queues)
    if not found.known:
        return None
    real = usher.ticket(ticket).status, diagnose(usher.ticket(ticket).pk).code == "finished"
    assert (found.status, found.finished) == real, found.summary
    assert found.status in found.summary
    return start, found.status


@on_postgres
def test_orders(usher, shop, hints):
    chance, seen = Random(5), Counter()
    for make in (shop.booked, shop.declined, shop.done, shop.declined) * 3:
        shop.set_active(True)
        order = make()
        for _ in range(3):
            if status_of(order) == "CLOSED":
                break
            if chance.random() < 0.4:
                with suppress(Refused, Stale):
                    do(order, "hold")
            shop.set_active(chance.random() < 0.7)
            usher.clock.advance(minutes=chance.choice((0, 3, 90, 25 * 60)))
            seen[check(usher, hints, order.ticket, chance.choice(BUTTONS))] += 1
        with suppress(Stale):
            do(order, "cancel")
    assert None not in seen
    assert {("BOOKED", "CLOSED"), ("DECLINED", "PENDING"), ("DONE", "CLOSED")} <= seen.keys(), seen


@on_sqlite
def test_reservations(usher, hints):
    chance, seen = Random(3), Counter()
    queues = [reservation.queue(name) for name, s in reservation.statuses.items() if s.handled]
    for _ in range(8):
        ticket = create(reservation, by="test", inputs={"item": "teapot", "quantity": 1})
        for step in range(3):
            if not (expected := reservation.events_in(usher.ticket(ticket).status)):
                break
            event = chance.choice((None, *expected))
            if event:
                payload = {"reason": "None left"} if event == "StockRefused" else {}
                send_event(ticket, event, id=str(step), by="test", payload=payload)
            usher.clock.advance(seconds=chance.choice((0, 10, 40, 4000)))
            seen[check(usher, hints, ticket, queues=queues)] += 1
    assert None not in seen
    ends = {end for start, end in seen if start != end}
    assert ends == {"CONFIRMED", "REJECTED", "RELEASING_STOCK", "RELEASED"}, seen


@on_sqlite
def test_a_parent_is_foreseen_only_where_its_children_cannot_matter(usher, hints):
    tomorrow = usher.clock.now + timedelta(days=1)
    ticket = create(tournament, by="test", inputs={"name": "Cup", "starts_at": tomorrow})
    assert "depends on its children" in foresee(ticket).summary
    assert check(usher, hints, ticket) is None
    assert check(usher, hints, ticket) == ("QUALIFYING", "QUALIFYING")

    send_event(ticket, "cancel", id="1", by="test")
    assert check(usher, hints, ticket) == ("QUALIFYING", "CANCELLED")
