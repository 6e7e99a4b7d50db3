"""Tickets, and the wakes that wait to be applied to them. Only the engine writes these."""

import hashlib
from datetime import datetime
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import F, Q
from django.db.models.expressions import Combinable

from blocks.contract import queue_name
from tickets.models.fields import JsonText

MAX_LANE = 100
MAX_PRIORITY = 1000

PLAIN = Q(lane="", priority=0)
"""A ticket that was given no lane and no priority."""
LANED = ~PLAIN

ERASED_KEY_PREFIX = "erased\N{NO-BREAK SPACE}"
"""No key can be given with a no-break space."""


def erased_key(key: str) -> str:
    """What an erased ticket has in place of its key."""
    digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()
    return ERASED_KEY_PREFIX + digest[:32]


def stored_keys(*keys: str) -> list[str]:
    """Every value that `Ticket.key` may have for a ticket that was given one of these keys."""
    return [*keys, *map(erased_key, keys)]


class Ticket(models.Model):
    type = models.CharField(max_length=50)
    status = models.CharField(max_length=50)
    key = models.CharField(
        max_length=200, null=True, help_text="The application's own name for it, if any."
    )
    stay = models.IntegerField(default=1)
    status_entered_at = models.DateTimeField()
    created_at = models.DateTimeField()
    lane = models.CharField(
        max_length=MAX_LANE, default="", db_default="", help_text="Lanes take turns in a queue."
    )
    priority = models.SmallIntegerField(
        default=0, db_default=0, help_text="Within a lane, a higher one goes sooner."
    )

    # When a worker may next claim the ticket. `tickets.engine.due` has the rule.
    due_at = models.DateTimeField(null=True)
    # The present lease. It is random, and not a counter, so that a database restored from a backup
    # never repeats one.
    lease = models.CharField(max_length=32, default="")
    # Every wake raises `wake_count`, and a claim copies it. If the two differ at the report, a wake
    # arrived during the pass.
    wake_count = models.BigIntegerField(default=0)
    leased_wake_count = models.BigIntegerField(default=0)
    paused = models.BooleanField(default=False)

    inputs: models.Field = JsonText(null=True, help_text="For a type with no subject.")
    memory: models.Field = JsonText(null=True)
    stay_memory: models.Field = JsonText(null=True)
    progress: models.Field = JsonText(null=True)
    outcome = models.CharField(max_length=50, default="")
    finished_at = models.DateTimeField(null=True, help_text="When it was first final or resting.")
    erased_at = models.DateTimeField(null=True, help_text="When it was erased or pruned.")
    parent = models.ForeignKey(
        "self", null=True, on_delete=models.PROTECT, related_name="+", db_index=False
    )
    # How many children were spawned and have ended, kept up to date so that no pass counts rows.
    children: models.Field = JsonText(null=True)

    # How this stay's latest pass ended, with `refused` and `in_line` for two kinds of defer.
    last_ending = models.CharField(max_length=20, default="")
    errors = models.IntegerField(default=0, help_text="Passes in a row that ended in an error.")
    alone = models.BooleanField(default=False, help_text="It lost a lease, so it joins no batch.")
    lost_leases = models.IntegerField(default=0, help_text="Leases in a row that it lost alone.")
    quick_moves = models.IntegerField(default=0, help_text="Moves in a row that no wait preceded.")
    trouble = models.CharField(max_length=320, default="", help_text="Its incident's cause.")
    # The traceparent of whatever made the ticket due. A report clears it, so that a pass which only
    # time brought about starts a trace of its own.
    trace = models.CharField(max_length=55, default="")

    class Meta:
        default_permissions = ("view", "add")
        permissions = (
            ("recheck_ticket", "Can recheck a ticket now"),
            ("pause_ticket", "Can pause and resume a ticket"),
            ("cancel_ticket", "Can ask a ticket's handler to cancel it"),
            ("settle_call", "Can have a ticket's outside call tried again, or its answer used"),
        )
        indexes = (
            models.Index(
                fields=("type", "status", "lane", "priority", "due_at"),
                condition=Q(due_at__isnull=False, paused=False),
                name="ticket_due_by_lane",
            ),
            models.Index(
                fields=("type", "status", "due_at"),
                condition=Q(due_at__isnull=False, paused=False) & LANED,
                name="ticket_due_laned",
            ),
            models.Index(fields=("lane", "id"), condition=Q(lane__gt=""), name="ticket_lane"),
            models.Index(fields=("type", "status", "status_entered_at"), name="ticket_age"),
            models.Index(fields=("trouble",), condition=Q(trouble__gt=""), name="ticket_trouble"),
            models.Index(fields=("id",), condition=Q(paused=True), name="ticket_paused"),
            # Pruning walks the part with no `erased_at`, and so never meets a ticket twice.
            models.Index(
                fields=("erased_at", "finished_at", "id"),
                condition=Q(finished_at__isnull=False),
                name="ticket_finished_kept",
            ),
            models.Index(
                fields=("type", "status"),
                condition=Q(last_ending="processing_error"),
                name="ticket_error",
            ),
            # A schedule gathers finished children for ever, and its diagnosis must not read them.
            models.Index(
                fields=("parent",),
                condition=Q(parent__isnull=False, finished_at__isnull=True),
                name="ticket_open_child",
            ),
        )
        constraints = (
            models.UniqueConstraint(
                fields=("type", "key"),
                condition=Q(key__isnull=False, parent=None),
                name="ticket_key",
            ),
            models.UniqueConstraint(
                fields=("parent", "type", "key"),
                condition=Q(parent__isnull=False),
                name="ticket_child_key",
            ),
        )

    def __str__(self) -> str:
        return f"Ticket {self.pk}"

    @property
    def queue(self) -> str:
        return queue_name(self.type, self.status)

    @property
    def is_laned(self) -> bool:
        return bool(self.lane or self.priority)

    @property
    def child_counts(self) -> dict[str, Any]:
        return self.children or {"spawned": 0, "ended": 0, "outcomes": {}}

    def is_leased(self, now: datetime) -> bool:
        return bool(self.lease) and self.due_at is not None and self.due_at > now

    def holds(self, lease: str, now: datetime) -> bool:
        """Whether a write under this lease still counts."""
        return self.lease == lease and self.is_leased(now)


SAVED_EXPRESSIONS = "usher_saved_expressions"
"""The attribute of a subject's `_state` that has the expressions of its last save."""


class _Link(models.OneToOneField):
    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        if (value := super().pre_save(model_instance, add)) is not None:
            return value
        # An object keeps an expression such as `Now()` after saving it. `create` must be able to
        # tell that from an unsaved one.
        vars(model_instance._state)[SAVED_EXPRESSIONS] = {
            name: each
            for name, each in vars(model_instance).items()
            if isinstance(each, Combinable)
        }
        # A copy that was read before its row got a ticket must not unlink that when it is saved.
        return None if add else F(self.attname)

    def deconstruct(self) -> Any:
        name, _, arguments, options = super().deconstruct()
        return name, "django.db.models.OneToOneField", arguments, options


def TicketField(**options: Any) -> Any:
    """A subject's link to its ticket. Give `null=True` to adopt rows that exist already."""
    return _Link(Ticket, on_delete=models.PROTECT, editable=False, **options)


class Wake(models.Model):
    """A committed promise to wake some tickets, which its writer could not safely lock."""

    type = models.CharField(max_length=50)
    statuses = models.JSONField()
    ticket_id = models.BigIntegerField(null=True)
    # Lookups on the subjects. They are run after the commit, and so find late arrivals too.
    lookups = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    parent_id = models.BigIntegerField(null=True, help_text="Only this ticket's children.")
    event: models.Field = JsonText(null=True, help_text="To put in each ticket's inbox.")
    ended: models.Field = JsonText(null=True, help_text="Children that finished, by outcome.")
    after = models.BigIntegerField(default=0, help_text="Tickets up to this id have been woken.")
    trace = models.CharField(max_length=55, default="")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Wake {self.pk}"
