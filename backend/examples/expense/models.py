from datetime import date
from decimal import Decimal

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone

from tickets import Money
from tickets.models import TicketField

CATEGORIES = {"travel": "Travel", "meals": "Meals", "equipment": "Equipment"}
COST_CENTRES = {"4100": "4100 Sales", "4200": "4200 Engineering", "4300": "4300 Office"}


def could_be_spent_on(day: date) -> None:
    if day.year < 2000:  # A browser takes a typed "25" for the year 25.
        raise ValidationError("Check the year: it must be 2000 or later.")
    # The claimant's day may be one ahead of the server's.
    if (day - timezone.localdate()).days > 1:
        raise ValidationError("Claim it once you have spent it.")


class Employee(models.Model):
    """Who reports to whom. A user with no row has no manager."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE)
    manager = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return f"{self.user} reports to {self.manager}"


class Claim(models.Model):
    ticket = TicketField()
    claimant = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT)
    purpose = models.CharField(max_length=100)
    amount = models.DecimalField(
        "amount in EUR",
        max_digits=8,
        decimal_places=2,
        validators=[MinValueValidator(Decimal("0.01"))],
    )
    spent_on = models.DateField(validators=[could_be_spent_on])
    category = models.CharField(max_length=20, choices=CATEGORIES)
    cost_centre = models.CharField(max_length=10, choices=COST_CENTRES, blank=True)
    remark = models.TextField("approver's remark", blank=True)

    class Meta:
        permissions = [
            ("approve_claim", "Can approve a claim"),
            ("countersign_claim", "Can countersign a claim"),
        ]

    def __str__(self) -> str:
        return f"{self.purpose}, {self.amount:.2f} EUR"

    @property
    def total(self) -> Money:
        return Money(self.amount, "EUR")
