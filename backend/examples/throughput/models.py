from django.core.exceptions import ValidationError
from django.db import models

from tickets.models import TicketField


class Report(models.Model):
    ticket = TicketField()
    period_start = models.DateTimeField()
    period_end = models.DateTimeField(help_text="This instant belongs to the next period.")
    finished = models.IntegerField(null=True, blank=True, help_text="Tickets, reports aside.")

    class Meta:
        verbose_name = "throughput report"
        default_permissions = ("view", "add")

    def __str__(self) -> str:
        return f"Throughput up to {self.period_end:%Y-%m-%d %H:%M:%S %Z}"

    def clean(self) -> None:
        if self.period_end < self.period_start:
            raise ValidationError("The period ends before it starts.")
