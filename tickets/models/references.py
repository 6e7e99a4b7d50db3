"""Other systems' names for tickets. `tickets.engine.references` writes them."""

from django.db import models

from tickets.models.tickets import Ticket


class Reference(models.Model):
    """A name, such as a payment's id, that leads to one ticket of a type."""

    ticket = models.ForeignKey(Ticket, on_delete=models.CASCADE, related_name="references")
    type = models.CharField(max_length=50, help_text="The ticket's type.")
    value = models.CharField(max_length=200)

    class Meta:
        default_permissions = ()
        # The value is first, so that the desk can search all types with this index.
        constraints = (models.UniqueConstraint(fields=("value", "type"), name="reference_value"),)

    def __str__(self) -> str:
        return f"{self.type}@{self.value}"
