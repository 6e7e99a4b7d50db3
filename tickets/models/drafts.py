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


class Revision(models.Model):
    """A state that a queue's draft has had, or work that its author set aside in a conflict."""

    class Kind(models.TextChoices):
        EDIT = "edit", "edited the draft"
        IMPORT = "import", "imported a file"
        DISCARD = "discard", "discarded the draft"
        KEEP_MINE = "keep_mine", "saved over another's changes"
        RESTORE = "restore", "restored a revision"
        VERSION = "version", "started from a version"
        PIN = "pin", "pinned a pass"
        PUBLISH = "publish", "published the draft"
        ASIDE = "aside", "set unsaved changes aside"

    queue = models.ForeignKey(Queue, on_delete=models.CASCADE, related_name="+")
    number = models.IntegerField(null=True, help_text="`Draft.revision`, if it was the draft.")
    workspace = models.TextField(blank=True, help_text="Empty when it has no changes.")
    base = models.ForeignKey(Version, null=True, on_delete=models.PROTECT, related_name="+")
    kind = models.CharField(max_length=20, choices=Kind)
    author = models.CharField(max_length=200)
    at = models.DateTimeField()
    authors = models.JSONField(default=list, help_text="Everyone whose work it holds, in order.")
    published = models.ForeignKey(Version, null=True, on_delete=models.PROTECT, related_name="+")
    passing = models.BooleanField(default=False, help_text="Its author went straight on editing.")
    shown = models.BooleanField(default=False, help_text="Someone has opened or reviewed it.")

    class Meta:
        default_permissions = ()
        indexes = (models.Index(fields=("queue", "number"), name="revision_number"),)

    def __str__(self) -> str:
        return f"{self.title} of {self.queue_id}"

    @property
    def title(self) -> str:
        return "Work set aside" if self.number is None else f"Revision {self.number}"

    @property
    def story(self) -> str:
        """Who did what."""
        version = self.published if self.kind == self.Kind.PUBLISH else None
        return (
            f"{self.author} {self.get_kind_display()}{f' as v{version.number}' if version else ''}"
        )


class Presence(models.Model):
    """An editor that has a queue's draft open."""

    tab = models.CharField(max_length=64, primary_key=True)
    queue = models.CharField(max_length=101)
    user = models.CharField(max_length=200)
    seen_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.user} in {self.queue}"
