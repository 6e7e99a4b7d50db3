import uuid

from django.db import models
from django.db.models.functions import Lower

from tickets.models import TicketField


class Upload(models.Model):
    # Random, since the address of its page is all that its uploader has to prove it theirs.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    ticket = TicketField(related_name="+")
    file_name = models.CharField(max_length=255)
    size = models.PositiveIntegerField(help_text="In bytes.")
    files = models.PositiveIntegerField(null=True)
    sha256 = models.CharField("SHA-256", max_length=64, default="")
    name = models.CharField(max_length=100, default="")
    version = models.CharField(max_length=50, default="")
    description = models.TextField(default="")
    confirm_by = models.DateTimeField(null=True)
    problem = models.CharField(max_length=50, default="")

    def __str__(self) -> str:
        return self.file_name


class Package(models.Model):
    """The register."""

    upload = models.OneToOneField(Upload, on_delete=models.PROTECT)
    name = models.CharField(max_length=100)
    version = models.CharField(max_length=50)

    class Meta:
        constraints = (models.UniqueConstraint(Lower("name"), "version", name="one_package"),)

    def __str__(self) -> str:
        return f"{self.name} {self.version}"
