"""Tickets that wait for people, and what people have done. `tickets.engine.tasks` writes these."""

from typing import Any, ClassVar

from django.conf import settings
from django.db import models
from django.db.models import F

from handlers.record import MAX_GROUP
from tickets.models.tickets import Ticket


def _person(**options: Any) -> Any:
    # With a constraint, a process of release 0.1.0 could not delete a user.
    return models.ForeignKey(
        settings.AUTH_USER_MODEL,
        null=True,
        on_delete=models.SET_NULL,
        related_name="+",
        db_constraint=False,
        **options,
    )


class TaskQuerySet(models.QuerySet["Task"]):
    def open(self) -> "TaskQuerySet":
        """A process that does not know of a task, such as one of the last release, can move its
        ticket and leave the row behind."""
        return self.filter(stay=F("ticket__stay"))


class Task(models.Model):
    """A ticket's present stay in a status that waits for people. The row goes when the ticket
    moves, so the table is only as large as the open work. The ticket's lock guards it."""

    ticket = models.OneToOneField(
        Ticket, primary_key=True, on_delete=models.CASCADE, related_name="+"
    )
    stay = models.IntegerField()
    assignee = _person()
    assigned_at = models.DateTimeField(null=True)
    by_offer = models.BooleanField(
        default=False, help_text="The assignee has it as one of those to whom it is open."
    )
    lapse_seen = models.BooleanField(
        default=False, help_text="Its handler has been woken because the assignment has lapsed."
    )
    due_at = models.DateTimeField(null=True, help_text="When people should be done with it.")
    escalates_at = models.DateTimeField(null=True, help_text="When its handler means to escalate.")
    escalates_to = models.JSONField(null=True, help_text="The `groups` and `person` that it names.")
    escalated_at = models.DateTimeField(null=True, help_text="When it was last escalated.")
    revision = models.IntegerField(default=0, help_text="Every change raises it.")

    objects: ClassVar[Any] = TaskQuerySet.as_manager()

    class Meta:
        default_permissions = ()
        permissions = (("assign_task", "Can see, assign and hand over other people's tasks"),)
        indexes = (models.Index(fields=("due_at", "ticket"), name="task_due"),)

    def __str__(self) -> str:
        return f"Task {self.pk}"


class Offer(models.Model):
    """A task is offered to a group. The group is named, as in declarations and blocks, so one that
    is missing stops no move."""

    task = models.ForeignKey(Task, on_delete=models.CASCADE, related_name="offers", db_index=False)
    group = models.CharField(max_length=MAX_GROUP)

    class Meta:
        default_permissions = ()
        constraints = (models.UniqueConstraint(fields=("task", "group"), name="task_offer"),)

    def __str__(self) -> str:
        return self.group


class Step(models.Model):
    """A user's action on a ticket whose type has tasks or rules. History has only the user's name,
    which may change."""

    ticket = models.ForeignKey(Ticket, on_delete=models.CASCADE, related_name="+")
    stay = models.IntegerField(help_text="The stay in which it was made; 0 for the creation.")
    action = models.CharField(max_length=50)
    user = _person(db_index=False)
    of_task = models.BooleanField(default=False, help_text="It was one of a task's actions.")
    at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        indexes = (models.Index(fields=("user", "of_task", "id"), name="step_user"),)

    def __str__(self) -> str:
        return f"{self.action} on ticket {self.ticket_id}"
