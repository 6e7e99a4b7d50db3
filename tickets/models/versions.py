"""Queues and their published handlers."""

from typing import Any

from django.db import models


class QueueQuerySet(models.QuerySet["Queue"]):
    def running(self) -> "QueueQuerySet":
        """The queues that give out leases."""
        return self.filter(paused=False, active__isnull=False)

    def running_names(self) -> Any:
        return self.running().values_list("name", flat=True)


class Queue(models.Model):
    name = models.CharField(max_length=101, primary_key=True)
    active = models.ForeignKey(
        "Version", null=True, on_delete=models.PROTECT, related_name="+", editable=False
    )
    paused = models.BooleanField(default=False, editable=False)
    # The name of the lane at which `tickets.engine.lanes.sweep` last stopped.
    swept_to = models.TextField(default="", db_default="", editable=False)

    objects = QueueQuerySet.as_manager()

    class Meta:
        default_permissions = ("view",)
        permissions = (
            ("pause_queue", "Can pause and resume a queue"),
            ("view_metrics", "Can read the metrics"),
        )
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name


class VersionQuerySet(models.QuerySet["Version"]):
    def active(self) -> "VersionQuerySet":
        return self.filter(queue__active=models.F("pk"))


class Version(models.Model):
    queue = models.ForeignKey(Queue, on_delete=models.PROTECT, related_name="versions")
    number = models.IntegerField()
    name = models.CharField(max_length=200)
    # Text, since a long stack of blocks nests too deeply for a JSON column.
    workspace = models.TextField()
    digest = models.CharField(max_length=64, help_text="Of its Python, when it was published.")
    capabilities = models.JSONField()
    shipped = models.BooleanField(default=False, help_text="An app ships it; migrate published it.")
    author = models.CharField("published by", max_length=200)
    drawn_by = models.JSONField(
        default=list,
        db_default=models.Value([], models.JSONField()),
        help_text="Empty if that is not known, as for a file.",
    )
    note = models.TextField(blank=True)
    created_at = models.DateTimeField()

    objects = VersionQuerySet.as_manager()

    class Meta:
        default_permissions = ("view",)
        permissions = (
            ("draft_handler", "Can edit and try drafts of handlers"),
            ("publish_handler", "Can publish and roll back handlers"),
        )
        constraints = (models.UniqueConstraint(fields=("queue", "number"), name="version_number"),)

    def __str__(self) -> str:
        return f"{self.name} v{self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        # Workers cache a version by its id, and passes are explained by it.
        if not self._state.adding:
            raise ValueError("A published version never changes. Publish another.")
        super().save(*args, **kwargs)

    @property
    def credit(self) -> str:
        """Who drew it and who published it, as far as that is known."""
        if not self.drawn_by:
            return f"published by {self.author}"
        if self.drawn_by == [self.author]:
            return f"drawn and published by {self.author}"
        return f"drawn by {', '.join(self.drawn_by)}; published by {self.author}"
