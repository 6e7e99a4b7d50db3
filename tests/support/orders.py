"""Orders in any status, got there through real actions."""

from decimal import Decimal

from backend.orders.models import Order, Provider, Service
from backend.orders.services import place_order
from tickets.engine import act
from tickets.models import Move, Pass, Ticket

BOOKED_QUEUE = "service_request:BOOKED"
PENDING_QUEUE = "service_request:PENDING"
DECLINED_QUEUE = "service_request:DECLINED"
DONE_QUEUE = "service_request:DONE"
RETURN, CLOSE = "return-declined-to-booked", "close-declined"


class Shop:
    """One service with two providers."""

    def __init__(self):
        self.service = Service.objects.create(name="Plumbing")
        self.providers = [self.provider(name) for name in ("Pipes Ltd", "Drains Ltd")]

    def provider(self, name, **fields):
        provider = Provider.objects.create(name=name, **fields)
        provider.services.add(self.service)
        return provider

    def booked(self, client="client-1"):
        price = Decimal("12.50")
        return place_order(
            by="test", service=self.service, client=client, price=price, currency="EUR"
        )

    def assigned(self, **fields):
        return self.by_provider(self.booked(**fields), "take")

    def declined(self, **fields):
        return self.by_provider(self.assigned(**fields), "decline")

    def done(self, **fields):
        return self.by_provider(self.assigned(**fields), "start", "complete")

    def by_provider(self, order, *actions, provider=0):
        for action in actions:
            do(order, action, provider=self.providers[provider].pk)
        return fresh(order)

    def set_active(self, active):
        self.service.is_active = active
        self.service.save()


def do(order, action, by="test", **arguments):
    return act(order.ticket_id, action, by=by, arguments=arguments)


def fresh(order):
    return Order.objects.select_related("ticket").get(pk=order.pk)


def ticket_of(order):
    return Ticket.objects.get(pk=order.ticket_id)


def status_of(order):
    return ticket_of(order).status


def moves_of(order):
    moves = Move.objects.filter(ticket=order.ticket_id).order_by("stay")
    return list(moves.values_list("source", "target"))


def passes_of(order):
    return list(Pass.objects.filter(ticket=order.ticket_id).order_by("id"))


def answers_of(row):
    """Each action of a pass, with its result and code."""
    steps = [step for step in row.record.steps if hasattr(step, "answer")]
    return [(step.action, step.answer.result, step.answer.code) for step in steps]


def statuses(orders):
    return [status_of(order) for order in orders]
