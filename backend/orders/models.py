from django.core.validators import MinValueValidator, RegexValidator
from django.db import models
from django.db.models import Q

from tickets.models import SearchIndex, TicketField


class Service(models.Model):
    name = models.CharField(max_length=200)
    is_active = models.BooleanField(default=True)

    def __str__(self) -> str:
        return self.name


class Provider(models.Model):
    name = models.CharField(max_length=200)
    is_active = models.BooleanField(default=True)
    services = models.ManyToManyField(Service, related_name="providers", blank=True)

    def __str__(self) -> str:
        return self.name


class Order(models.Model):
    """The status is the ticket's. Fields that are not editable change only through actions."""

    ticket = TicketField()
    service = models.ForeignKey(Service, on_delete=models.PROTECT, related_name="orders")
    client = models.CharField(
        max_length=200, db_index=True, help_text="The host application's own reference."
    )
    description = models.CharField(max_length=2000, blank=True, default="")
    price = models.DecimalField(max_digits=12, decimal_places=2, validators=[MinValueValidator(0)])
    currency = models.CharField(
        max_length=3,
        validators=[RegexValidator(r"^[A-Z]{3}\Z", "Use three capital letters, such as EUR.")],
    )
    created_at = models.DateTimeField(auto_now_add=True)
    # Of the request that created it, to tell a repeat from a reuse of its Idempotency-Key.
    request_digest = models.CharField(max_length=64, default="", editable=False)

    provider = models.ForeignKey(
        Provider, null=True, on_delete=models.PROTECT, related_name="orders", editable=False
    )
    paid = models.BooleanField(default=False, editable=False)
    on_hold = models.BooleanField(default=False, editable=False)
    held_by = models.CharField(max_length=200, default="", editable=False)
    hold_reason = models.TextField(default="", editable=False)
    closed_reason = models.CharField(max_length=30, default="", editable=False)

    rounds_used = models.IntegerField(default=0, editable=False)
    # The latest decline or release, and `rounds_used` at that time. See `offers.restart_search`.
    search_restarted_at = models.DateTimeField(null=True, editable=False)
    earlier_rounds = models.IntegerField(default=0, db_default=0, editable=False)
    round_deadline = models.DateTimeField(null=True, editable=False)
    # Kept here so that a context costs no query. Actions change it with the offers, under lock.
    open_offers = models.IntegerField(default=0, editable=False)

    class Meta:
        indexes = (
            SearchIndex(fields=("client",), name="order_client_search"),
            models.Index(fields=("created_at",), name="order_created"),
            models.Index(fields=("ticket",), condition=Q(on_hold=True), name="order_held"),
            models.Index(
                fields=("closed_reason", "ticket"),
                condition=Q(closed_reason__gt=""),
                name="order_closed",
            ),
        )
        default_permissions = ("view", "add", "change")
        permissions = (
            ("act_for_provider", "Can take, turn down, decline, start and complete for a provider"),
            ("pay_order", "Can mark an order as paid"),
            ("hold_order", "Can hold an order and release the hold"),
            ("cancel_order", "Can cancel an order"),
            ("release_provider", "Can release an order's provider"),
            ("write_off_order", "Can write off an order"),
        )

    def __str__(self) -> str:
        return f"Order {self.pk}"


class Offer(models.Model):
    class State(models.TextChoices):
        OPEN = "open"
        TAKEN = "taken"
        TURNED_DOWN = "turned_down"
        LAPSED = "lapsed"

    order = models.ForeignKey(Order, on_delete=models.CASCADE, related_name="offers")
    provider = models.ForeignKey(Provider, on_delete=models.PROTECT, related_name="offers")
    # A copy of the order's service, so that an index finds a service's latest offer. Offers of
    # release 0.1.0 have none.
    service = models.ForeignKey(
        Service, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    round = models.IntegerField()
    deadline = models.DateTimeField()
    state = models.CharField(max_length=20, choices=State, default=State.OPEN)

    class Meta:
        default_permissions = ()
        indexes = (
            models.Index(fields=("provider", "id"), condition=Q(state="open"), name="offer_open"),
            models.Index(
                fields=("service", "id"), condition=Q(service__isnull=False), name="offer_latest"
            ),
        )

    def __str__(self) -> str:
        return f"Offer {self.pk}"


class Decline(models.Model):
    """A provider who gave up this order, or was released from it, and cannot have it again."""

    order = models.ForeignKey(
        Order, on_delete=models.CASCADE, related_name="declines", db_index=False
    )
    provider = models.ForeignKey(Provider, on_delete=models.PROTECT, related_name="declines")

    class Meta:
        default_permissions = ()
        constraints = (models.UniqueConstraint(fields=("order", "provider"), name="one_decline"),)

    def __str__(self) -> str:
        return f"Decline {self.pk}"
