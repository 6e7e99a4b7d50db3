from django.db import models

from tickets.models.tickets import TicketField


class Schedule(models.Model):
    """The subject of the built-in type that spawns a child at each time of a cron expression."""

    class Overlap(models.TextChoices):
        WAIT = "wait", "Start it when the earlier ones have finished"
        SKIP = "skip", "Leave this time out"
        ALLOW = "allow", "Start it anyway"

    class Missed(models.TextChoices):
        LATEST = "latest", "Run only the latest"
        ALL = "all", "Run each, oldest first"

    ticket = TicketField()
    cron = models.CharField(max_length=200, help_text="Such as 30 2 * * MON-FRI.")
    time_zone = models.CharField(max_length=64, default="UTC", help_text="Such as Europe/Berlin.")
    child = models.CharField(max_length=50, help_text="The ticket type to spawn.")
    inputs = models.JSONField(default=dict, blank=True, help_text="For each child.")
    overlap = models.CharField(
        max_length=10,
        choices=Overlap,
        default=Overlap.WAIT,
        help_text="When a time comes while a child is unfinished.",
    )
    missed = models.CharField(
        max_length=10,
        choices=Missed,
        default=Missed.LATEST,
        help_text="When several times have gone by.",
    )
    next_at = models.DateTimeField(null=True, editable=False)
    last_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        default_permissions = ("view", "add", "change")

    def __str__(self) -> str:
        return f"{self.child} at {self.cron}"
