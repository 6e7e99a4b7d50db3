"""What happened: history, passes, notes and incidents."""

from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar

import msgspec
from django.db import models
from django.db.models import Q

from handlers.record import Inputs, Instant, Record
from tickets.models.snapshots import Edits, contexts_of, edited, series_of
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
        # For reports. Moves come in the order of time, so each is added to the index's last page.
        indexes = (models.Index(fields=("at",), name="move_at"),)

    def __str__(self) -> str:
        return f"{self.source or 'new'} → {self.target}"


class _NoRows(models.Manager):
    def get_queryset(self) -> models.QuerySet:
        return super().get_queryset().none()


class Report(Move):
    """It has no rows. The admin's navigation lists only models, and reports belong there."""

    objects: ClassVar[models.Manager] = _NoRows()

    class Meta:
        proxy = True
        default_permissions = ()


NO_CONTEXT = msgspec.Raw(b"{}")


class StoredInputs(msgspec.Struct, omit_defaults=True):
    """What `Pass.inputs_json` holds: `Inputs`, perhaps with edits in place of the context."""

    context: msgspec.Raw
    settings: dict[str, float]
    now: Instant
    seed: int
    edits: Edits | None = None
    """What makes the context of the pass's snapshot. They copy all of it, until a fold."""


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
        """What the pass read. It may cost a query, so give a list of passes to `with_inputs`."""
        if not with_inputs([self]):
            raise Pass.DoesNotExist(f"{self} has been pruned.")
        return self.inputs

    @property
    def inputs_text(self) -> str:
        """The inputs as indented JSON."""
        return msgspec.json.format(msgspec.json.encode(self.inputs)).decode()

    @cached_property
    def record(self) -> Record:
        return msgspec.json.decode(self.record_json, type=Record)


def with_inputs(passes: Iterable[Pass]) -> list[Pass]:
    """These passes with their `inputs` read, in one query at most. A pass whose snapshot has been
    pruned since its row was read is left out."""
    rows = [(row, msgspec.json.decode(row.inputs_json, type=StoredInputs)) for row in passes]
    ids = [row.pk for row, stored in rows if stored.edits]
    snapshots = contexts_of(ids, series_of(ids))
    found = []
    for row, stored in rows:
        if stored.edits and row.pk not in snapshots:
            continue
        context = edited(snapshots[row.pk], stored.edits) if stored.edits else stored.context
        row.inputs = Inputs(msgspec.json.decode(context), stored.settings, stored.now, stored.seed)
        found.append(row)
    return found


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
    ticket = models.BigIntegerField(null=True, help_text="The id of the one that it is about.")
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
