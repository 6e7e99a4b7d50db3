"""Workspaces that wait for a publisher, and what became of them."""

from django.db import models

from tickets.models.versions import Queue, Version


class ReviewRequestQuerySet(models.QuerySet["ReviewRequest"]):
    def waiting(self) -> "ReviewRequestQuerySet":
        """The open ones, oldest first."""
        return self.filter(state=ReviewRequest.State.OPEN).order_by("pk")

    def outlined(self) -> "ReviewRequestQuerySet":
        """With their changes, but without the texts of those."""
        changes = RequestedChange.objects.defer("workspace")
        return self.prefetch_related(models.Prefetch("changes", changes))


class ReviewRequest(models.Model):
    """A request to publish one or more handlers, all or none. It is closed once, and stays so."""

    class State(models.TextChoices):
        OPEN = "open", "Waiting"
        PUBLISHED = "published", "Published"
        SENT_BACK = "sent_back", "Sent back"
        WITHDRAWN = "withdrawn", "Withdrawn"
        REPLACED = "replaced", "Replaced"

    state = models.CharField(max_length=20, choices=State, default=State.OPEN, db_index=True)
    note = models.TextField(blank=True)
    from_command = models.BooleanField(default=False, help_text="It holds files, and no drafts.")
    submitted_by = models.CharField(max_length=200)
    submitted_at = models.DateTimeField()
    closed_by = models.CharField(max_length=200, blank=True)
    closed_at = models.DateTimeField(null=True)
    comment = models.TextField(blank=True, help_text="By whoever closed it.")

    objects = ReviewRequestQuerySet.as_manager()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Request {self.pk}"

    @property
    def queues(self) -> list[str]:
        return [each.queue_id for each in self.changes.all()]

    @property
    def drawn_by(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.changes.all() for name in each.drawn_by))


class RequestedChange(models.Model):
    """One handler of a request, as it was when it was submitted."""

    request = models.ForeignKey(ReviewRequest, on_delete=models.CASCADE, related_name="changes")
    queue = models.ForeignKey(Queue, on_delete=models.PROTECT, related_name="+")
    name = models.CharField(max_length=200, blank=True, help_text="Its file's stem, if any.")
    workspace = models.TextField()
    base = models.ForeignKey(
        Version,
        null=True,
        on_delete=models.PROTECT,
        related_name="+",
        help_text="The version that it was made from.",
    )
    drawn_by = models.JSONField()

    class Meta:
        default_permissions = ()
        ordering = ("queue_id",)

    def __str__(self) -> str:
        return f"{self.queue_id} in request {self.request_id}"
