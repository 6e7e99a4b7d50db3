from datetime import datetime

from django.db import models
from django.db.models import Q

from tickets.models.fields import JsonText
from tickets.models.tickets import Ticket


class EventQuerySet(models.QuerySet["Event"]):
    def unused(self, now: datetime) -> "EventQuerySet":
        """The events that are neither used, duplicates nor expired."""
        return self.filter(used_at=None, duplicate=False).exclude(expires_at__lte=now)


class Event(models.Model):
    """One message in a ticket's inbox. Written only under the ticket's lock."""

    ticket = models.ForeignKey(
        Ticket, on_delete=models.CASCADE, related_name="events", db_index=False
    )
    sender_id = models.CharField(max_length=200)
    name = models.CharField(max_length=50)
    payload: models.Field = JsonText()
    size = models.IntegerField(help_text="Of the payload, in bytes.")
    actor = models.CharField(max_length=200)
    at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)
    set_aside = models.BooleanField(
        default=False, db_default=False, help_text="Staff took it out of the inbox, at `used_at`."
    )
    # All the repeats of one id share a second row, so a sender that never stops fills nothing.
    duplicate = models.BooleanField(default=False)
    count = models.IntegerField(default=1)

    objects = EventQuerySet.as_manager()

    class Meta:
        default_permissions = ("view", "add")
        permissions = (("set_aside_event", "Can take an event out of a ticket's inbox"),)
        constraints = (
            models.UniqueConstraint(
                fields=("ticket", "sender_id", "duplicate"), name="one_event_an_id"
            ),
        )
        indexes = (
            models.Index(
                fields=("ticket",), condition=Q(used_at=None, duplicate=False), name="event_unused"
            ),
        )

    def __str__(self) -> str:
        return self.name
