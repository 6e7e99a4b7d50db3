from django.db import models

from tickets.models import TicketField


class Chore(models.Model):
    ticket = TicketField()
    kind = models.CharField(max_length=30)
    done = models.IntegerField(default=0)
    """How many runs of its action have committed."""

    def __str__(self):
        return self.kind
