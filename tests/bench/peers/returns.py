"""The job `return`, as the peers do it."""

from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from backend.orders.models import Order
from tests.bench.peers.moves import history, move
from tickets.models import Move, Ticket

ACTION = "return-declined-to-booked"


def handle(ticket_id):
    """As a handler does: read the order, then act."""
    if is_declined(ticket_id):
        return_order(ticket_id)


def is_declined(ticket_id):
    order = Order.objects.select_related("ticket", "service").get(ticket=ticket_id)
    return order.ticket.status == "DECLINED"


def return_order(ticket_id):
    """In four statements, and with no `save()`."""
    with transaction.atomic():
        orders = Order.objects.select_related("ticket", "service")
        order = orders.select_for_update(of=("self", "ticket"), no_key=True).get(ticket=ticket_id)
        if order.ticket.status != "DECLINED" or not order.service.is_active:
            return
        Order.objects.filter(pk=order.pk).update(provider=None)
        move(order.ticket, "BOOKED", ACTION)


def handle_many(ticket_ids):
    """The same for many orders, in five statements."""
    orders = Order.objects.select_related("ticket", "service").order_by("ticket")
    read = orders.filter(ticket__in=ticket_ids)
    declined = [order.ticket_id for order in read if order.ticket.status == "DECLINED"]
    with transaction.atomic():
        locked = orders.select_for_update(of=("self", "ticket"), no_key=True)
        tickets = [
            order.ticket
            for order in locked.filter(ticket__in=declined)
            if order.ticket.status == "DECLINED" and order.service.is_active
        ]
        now, ids = timezone.now(), [ticket.pk for ticket in tickets]
        Order.objects.filter(ticket__in=ids).update(provider=None)
        Ticket.objects.filter(pk__in=ids).update(
            status="BOOKED", stay=F("stay") + 1, status_entered_at=now, due_at=now
        )
        Move.objects.bulk_create(history(ticket, "BOOKED", ACTION, now) for ticket in tickets)


def by_sql(tickets):
    """Any number of them, in one statement."""
    with connection.cursor() as cursor:
        cursor.execute(
            """
            WITH moved AS (
                UPDATE tickets_ticket t
                SET status = 'BOOKED', stay = stay + 1, status_entered_at = now(), due_at = now()
                FROM orders_order o JOIN orders_service s ON s.id = o.service_id
                WHERE t.id = ANY(%s) AND o.ticket_id = t.id AND status = 'DECLINED' AND s.is_active
                RETURNING t.id, t.stay
            ), cleared AS (
                UPDATE orders_order SET provider_id = NULL FROM moved WHERE ticket_id = moved.id
            )
            INSERT INTO tickets_move (ticket_id, stay, source, target, action, actor, at)
            SELECT id, stay, 'DECLINED', 'BOOKED', %s, 'peer', now() FROM moved
            """,
            [list(tickets), ACTION],
        )
