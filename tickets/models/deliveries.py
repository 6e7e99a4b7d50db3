from django.db import models
from django.db.models import Q

from tickets.models.fields import JsonText
from tickets.models.tickets import Ticket, TicketField


class Delivery(models.Model):
    """The subject of a delivery ticket. Rows are made under their sender's lock, so for each
    sender their ids are in the order of their commits."""

    ticket = TicketField(related_name="delivery")
    sender = models.ForeignKey(Ticket, on_delete=models.PROTECT, related_name="deliveries")
    message = models.CharField(max_length=50)
    destination = models.CharField(max_length=100)
    kind = models.CharField(max_length=10)
    fields: models.Field = JsonText(default=dict)
    secrets: models.Field = JsonText(default=dict, help_text="Its secret fields, until it ends.")
    error = models.TextField(default="", help_text="Why it was last dead or refused.")
    ended = models.BooleanField(default=False, help_text="It holds back no later delivery.")

    class Meta:
        verbose_name_plural = "deliveries"
        default_permissions = ("view",)
        permissions = (("resolve_delivery", "Can retry and discard a delivery"),)
        indexes = (
            models.Index(
                fields=("sender", "destination", "id"),
                condition=Q(ended=False),
                name="delivery_line",
            ),
        )

    def __str__(self) -> str:
        return f"{self.message} to {self.destination}"
