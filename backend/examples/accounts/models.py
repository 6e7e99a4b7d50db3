"""These accounts are not Django users, so nothing that admits users can admit them."""

from django.db import models
from yarl import URL

from tickets.models import TicketField


def canonical_address(address: str) -> str:
    """The one spelling that is stored and compared: lower case, with the domain in ASCII."""
    name, _, domain = address.lower().rpartition("@")
    return f"{name}@{URL.build(host=domain).raw_host}"


class Account(models.Model):
    """It exists only once its address is confirmed. Until then it is a `SignUp`."""

    nickname = models.CharField(max_length=30)
    email = models.EmailField(unique=True)
    password = models.CharField(max_length=128, editable=False)

    def __str__(self) -> str:
        return self.nickname


class SignUp(models.Model):
    """Each attempt keeps its own password, so a stranger's attempt cannot replace the owner's."""

    ticket = TicketField(related_name="+")
    nickname = models.CharField(max_length=30)
    email = models.EmailField(db_index=True)
    password = models.CharField(max_length=128, editable=False)

    class Meta:
        verbose_name = "sign-up"

    def __str__(self) -> str:
        return f"Sign-up of {self.email}"


class EmailChange(models.Model):
    ticket = TicketField(related_name="+")
    account = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="changes")
    email = models.EmailField("new address", db_index=True)

    def __str__(self) -> str:
        return f"Change to {self.email}"


class Notice(models.Model):
    """Any mail but a confirmation. It gets its address when it is sent."""

    ticket = TicketField(related_name="+")
    account = models.ForeignKey(Account, on_delete=models.PROTECT, related_name="notices")
    subject = models.CharField(max_length=200)
    body = models.CharField(max_length=2000)

    def __str__(self) -> str:
        return self.subject
