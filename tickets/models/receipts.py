"""What keeps a form from acting twice. `tickets.forms.once` writes it."""

from datetime import timedelta

from django.db import models

KEPT = timedelta(days=30)
"""Longer than a login lasts by default, and a new login voids the forms of the one before."""


class Receipt(models.Model):
    """A form that has been sent. Nothing that was typed into it can be read from here."""

    class State(models.TextChoices):
        BEGUN = "begun"
        DONE = "done"
        PARTLY_DONE = "partly_done"

    digest = models.CharField(max_length=64, unique=True)
    state = models.CharField(max_length=20, choices=State, default=State.BEGUN)
    at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest
