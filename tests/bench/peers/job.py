"""The job that every peer does for one order, on Usher's own tables."""

from django.db import connection, transaction
from django.utils import timezone

from backend.orders.models import Order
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
        now, stay = timezone.now(), order.ticket.stay + 1
        Order.objects.filter(pk=order.pk).update(provider=None)
        Ticket.objects.filter(pk=ticket_id).update(
            status="BOOKED", stay=stay, status_entered_at=now, due_at=now
        )
        Move.objects.create(
            ticket_id=ticket_id,
            stay=stay,
            source="DECLINED",
            target="BOOKED",
            action=ACTION,
            actor="peer",
            at=now,
        )


def return_by_sql(tickets):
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
