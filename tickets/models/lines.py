"""The lines in which tickets wait for a turn at a service. `tickets.engine.lines` writes them."""

from django.db import models

from tickets.models.fields import JsonText
from tickets.models.tickets import MAX_LANE, Ticket


class Line(models.Model):
    """A service or a destination that has limits, or has asked for a pause. Its row is the lock
    under which turns are given."""

    name = models.CharField(
        max_length=200, primary_key=True, help_text="Such as: service payments."
    )
    flow: models.Field = JsonText(default=dict)
    slowed = models.BooleanField(default=False, help_text="It is paused, or resumes gently.")
    advance_at = models.DateTimeField(
        null=True, help_text="While tickets wait: when to look at them, if nothing happens sooner."
    )

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class Waiter(models.Model):
    """A ticket's place in a line, in the order of the rounds, and then of the ids.

    The row stays for a while if the ticket goes another way, so that a move need not delete it.
    """

    ticket = models.OneToOneField(Ticket, on_delete=models.CASCADE, related_name="+")
    stay = models.IntegerField()
    queue = models.CharField(max_length=101)
    line = models.CharField(max_length=200)
    lane = models.CharField(max_length=MAX_LANE, default="", db_default="")
    round = models.BigIntegerField(default=0, db_default=0, help_text="A lane has a place in each.")
    joined_at = models.DateTimeField()
    turn_at = models.DateTimeField(null=True, help_text="The opening that is kept for it, if any.")

    class Meta:
        default_permissions = ()
        indexes = (
            models.Index(fields=("line", "turn_at", "round", "id"), name="waiter_order"),
            models.Index(fields=("line", "lane", "round"), name="waiter_lane"),
        )

    def __str__(self) -> str:
        return f"Ticket {self.ticket_id} at {self.line}"
