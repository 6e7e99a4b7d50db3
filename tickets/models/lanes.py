"""The order in which a queue's lanes take their turns. `tickets.engine.lanes` writes it."""

from django.db import models

from tickets.models.tickets import MAX_LANE


class Lane(models.Model):
    """A lane that has tickets scheduled in one queue. Turns go by `turn_at`, and then by id."""

    queue = models.CharField(max_length=101)
    name = models.CharField(max_length=MAX_LANE)
    turn_at = models.DateTimeField(
        help_text="Since when it has waited for a turn, or when its first ticket will be due."
    )

    class Meta:
        default_permissions = ()
        indexes = (
            # Every row meets the condition. Only `in_turn` states it, so that PostgreSQL cannot
            # choose to walk this index when it looks for a name.
            models.Index(
                fields=("queue", "turn_at", "id"),
                condition=models.Q(id__gt=0),
                name="lane_turn",
            ),
        )
        constraints = (models.UniqueConstraint(fields=("queue", "name"), name="lane_name"),)

    def __str__(self) -> str:
        return f"Lane {self.name!r} of {self.queue}"
