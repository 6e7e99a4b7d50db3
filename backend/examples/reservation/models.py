from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from tickets.models import TicketField


class Reservation(models.Model):
    """An order that needs stock from the warehouse."""

    ticket = TicketField()
    item = models.CharField(max_length=100)
    quantity = models.IntegerField(validators=[MinValueValidator(1), MaxValueValidator(10_000)])
    rejection = models.TextField("why it was rejected", blank=True, editable=False)

    def __str__(self) -> str:
        return f"Reservation {self.pk}"
