"""What authors have drawn and not yet published."""

from django.db import models

from tickets.models.versions import Queue, Version


class Draft(models.Model):
    """A queue has one, which its authors share."""

    queue = models.OneToOneField(Queue, primary_key=True, on_delete=models.CASCADE)
    workspace = models.TextField(blank=True, help_text="Empty when it has no changes.")
    base = models.ForeignKey(
        Version,
        null=True,
        on_delete=models.PROTECT,
        related_name="+",
        help_text="The version that was active when it was begun.",
    )
    # A save names the revision that it replaces, so none can overwrite what its author never saw.
    revision = models.IntegerField(default=0)
    tab = models.CharField(max_length=64, help_text="The open editor that saved it.")
    author = models.CharField(max_length=200)
    saved_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        # The admin's navigation shows this name, as its link to the editor.
        verbose_name_plural = "editor"

    def __str__(self) -> str:
        return f"Draft of {self.queue_id}"
