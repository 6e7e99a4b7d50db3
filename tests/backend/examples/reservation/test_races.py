"""The timeout against the reply, on PostgreSQL, in threads with their own connections."""

import threading
from collections import Counter
from functools import partial

from backend.examples.reservation.ticket_types import reservation
from backend.examples.reservation.warehouse import STOCK
from tests.support.databases import on_postgres
from tests.support.leases import together
from tickets.engine import create, send_event
from tickets.models import Move, Pass, Ticket
from tickets.testing.worker import InProcessWorker

ROUNDS, ORDERS, SENDERS = 50, 10, 4


class Starter(InProcessWorker):
    """It starts the race as it sends its rejections, so every pass has seen an empty inbox."""

    def __init__(self):
        super().__init__()
        self.go = threading.Event()

    def send(self, method, path, body):
        if path == "actions/":
            self.go.set()
        return super().send(method, path, body)


def send(replies, go=None):
    assert go is None or go.wait(30)
    for reply in replies:
        assert send_event(reply.ticket, reply.name, id=reply.id, by="warehouse") == "waiting"


@on_postgres
def test_five_hundred_races_leave_stock_held_for_confirmed_orders_alone(usher, warehouse):
    step, start, rounds = {"seconds": 0.5}, usher.clock.now, []
    for _ in range(ROUNDS):
        inputs = {"item": "kettle", "quantity": 1}
        rounds.append([create(reservation, by="test", inputs=inputs).pk for _ in range(ORDERS)])
        usher.clock.advance(**step)
    usher.run()
    assert len(warehouse.held) == 500
    reserved = {reply.ticket: reply for reply in warehouse.replies.values()}

    worker = Starter()
    usher.clock.move_to(start)
    usher.clock.advance(seconds=30)
    for tickets in rounds:
        worker.go.clear()
        replies = [reserved[ticket] for ticket in tickets]
        together(
            partial(worker.run_batch, "reservation:RESERVING"),
            *(partial(send, replies[n::SENDERS], worker.go) for n in range(SENDERS)),
        )
        usher.clock.advance(**step)
    usher.run()
    send([reply for reply in warehouse.replies.values() if reply.name == "StockReleased"])
    usher.run()

    statuses = dict(Ticket.objects.filter(type="reservation").values_list("pk", "status"))
    wins = Counter(statuses.values())
    print(dict(wins))
    assert wins.keys() == {"CONFIRMED", "RELEASED"}, "Each side must win some."
    confirmed = {ticket for ticket, status in statuses.items() if status == "CONFIRMED"}
    assert warehouse.held.keys() == confirmed
    assert warehouse.free["kettle"] == STOCK["kettle"] - len(confirmed)

    exits = Move.objects.filter(source="RESERVING").values_list("ticket", flat=True)
    assert sorted(exits) == sorted(statuses)
    # Each reply that won did so against a rejection that was already on its way.
    overtaken = Pass.objects.filter(ending="stale").values_list("ticket", flat=True)
    assert set(overtaken) == confirmed
