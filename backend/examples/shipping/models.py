from django.db import models

from tickets.models import TicketField


class Shipment(models.Model):
    """What we have learnt of an order. The warehouse owns its state, so that is not here, and its
    id is the ticket's key."""

    ticket = TicketField()
    member = models.BooleanField(default=False, editable=False)
    cents = models.PositiveBigIntegerField("amount in cents", default=0, editable=False)
    urgent = models.BooleanField(default=False, editable=False)
    service = models.TextField(editable=False, blank=True)
    tracking = models.TextField(editable=False, blank=True)

    def __str__(self) -> str:
        return f"Order {self.ticket.key}"
