"""What happened: history, passes, notes and incidents."""

from functools import cached_property

import msgspec
from django.db import models
from django.db.models import Q

from handlers.record import Inputs, Record
from tickets.models.tickets import Ticket
from tickets.models.versions import Version


class Move(models.Model):
    """One row of history: the start of a stay."""

    ticket = models.ForeignKey(
        Ticket, on_delete=models.CASCADE, related_name="moves", db_index=False
    )
    stay = models.IntegerField()
    source = models.CharField(max_length=50, null=True, help_text="None for the creation.")
    target = models.CharField(max_length=50)
    action = models.CharField(max_length=50)
    arguments = models.JSONField(null=True)
    actor = models.CharField(max_length=200)
    at = models.DateTimeField()

    class Meta:
        default_permissions = ("view",)
        # The database's own guard against two winners.
        constraints = (models.UniqueConstraint(fields=("ticket", "stay"), name="one_move_a_stay"),)

    def __str__(self) -> str:
        return f"{self.source or 'new'} → {self.target}"


class Pass(models.Model):
    """One pass, or several in a row that went the same way."""

    ticket = models.ForeignKey(
        Ticket, on_delete=models.CASCADE, related_name="passes", db_index=False
    )
    stay = models.IntegerField()
    # Versions are never deleted, and a constraint would have every report share-lock one row.
    version = models.ForeignKey(
        Version,
        on_delete=models.PROTECT,
        related_name="passes",
        db_constraint=False,
        db_index=False,
    )
    digest = models.CharField(max_length=200, help_text="Of the Python that ran.")
    worker = models.CharField(max_length=200)
    ending = models.CharField(max_length=20)
    fingerprint = models.CharField(max_length=32, help_text="Passes that fold have the same.")
    count = models.IntegerField(default=1)
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    # Text holds any JSON, a NUL included, and is cheaper to write than a JSON column.
    inputs_json = models.TextField()
    record_json = models.TextField()

    class Meta:
        default_permissions = ("view",)
        verbose_name_plural = "passes"
        indexes = (
            models.Index(fields=("ticket", "id"), name="pass_ticket"),
            # For replay. With `last_at`, each fold would have to write to every index.
            models.Index(fields=("version", "first_at"), name="pass_version"),
        )

    def __str__(self) -> str:
        return f"Pass {self.pk}"

    @cached_property
    def inputs(self) -> Inputs:
        return msgspec.json.decode(self.inputs_json, type=Inputs)

    @cached_property
    def record(self) -> Record:
        return msgspec.json.decode(self.record_json, type=Record)


class Note(models.Model):
    """Something that a person did or wrote that was not a move."""

    ticket = models.ForeignKey(Ticket, null=True, on_delete=models.CASCADE, related_name="notes")
    queue = models.ForeignKey("Queue", null=True, on_delete=models.CASCADE, related_name="notes")
    action = models.CharField(max_length=50, blank=True, help_text="Empty for a plain note.")
    arguments = models.JSONField(null=True)
    text = models.TextField(blank=True)
    actor = models.CharField(max_length=200)
    at = models.DateTimeField()

    class Meta:
        default_permissions = ("view", "add")

    def __str__(self) -> str:
        return self.action or "note"


class Incident(models.Model):
    """Open for as long as any ticket's `trouble` is its cause."""

    cause = models.CharField(max_length=320, help_text="A queue or a type, a slash, and a code.")
    example = models.TextField(help_text="The first message seen.")
    opened_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ("view",)
        constraints = (
            models.UniqueConstraint(
                fields=("cause",), condition=Q(closed_at=None), name="one_open_incident"
            ),
        )

    def __str__(self) -> str:
        return f"{self.code} in {self.where}"

    @property
    def where(self) -> str:
        return self.cause.partition("/")[0]

    @property
    def code(self) -> str:
        return self.cause.partition("/")[2]


class Tally(models.Model):
    """Passes by the minute. Pass rows cannot tell this, since they fold."""

    minute = models.DateTimeField()
    queue = models.CharField(max_length=101)
    ending = models.CharField(max_length=20)
    count = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        constraints = (
            models.UniqueConstraint(fields=("minute", "queue", "ending"), name="tally_minute"),
        )

    def __str__(self) -> str:
        return f"{self.count} {self.ending} in {self.queue}"
