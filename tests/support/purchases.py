"""A ticket type that waits for people: a manager approves, and someone else in finance signs."""

from datetime import timedelta

from django.contrib.auth.models import Group, Permission, User
from django.db import connection, models
from django.test.utils import isolate_apps

from tests.support.own_types import install_own_types
from tickets import Field, Status, TicketType, rules
from tickets.engine import create
from tickets.models import Task, Ticket

DECIDE = "tickets.add_note"
"""Any permission will do, and this one exists."""

with isolate_apps("tickets"):

    class Purchase(models.Model):
        # As `TicketField()`, but unknown to `Ticket`, whose deletion would look here.
        ticket = models.OneToOneField(Ticket, models.DO_NOTHING, null=True, related_name="+")
        item = models.CharField(max_length=50, default="Desk")
        amount = models.IntegerField(default=100)
        manager = models.ForeignKey(
            User, models.DO_NOTHING, null=True, related_name="+", db_constraint=False
        )

        class Meta:
            app_label = "tickets"

        def __str__(self):
            return self.item


def person(name, *groups, permissions=(DECIDE,)):
    """A user who is not staff."""
    user = User.objects.create_user(name)
    user.groups.set([Group.objects.get_or_create(name=each)[0] for each in groups])
    codenames = [each.partition(".")[2] for each in permissions]
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    return user


class Purchases:
    def __init__(self):
        with connection.schema_editor() as editor:
            editor.create_model(Purchase)
        self.type = purchase = TicketType(
            "purchase",
            statuses=[Status("ASKED"), Status("APPROVED"), Status("SIGNED", final=True)],
            subjects=Purchase.objects.all(),
            context=[Field("amount", "number")],
        )
        purchase.task(
            "ASKED",
            shows=["item", "amount"],
            search=["item"],
            assign=lambda row: row.manager,
            due=timedelta(days=2),
        )
        purchase.task("APPROVED", shows=["item"], search=["item"], offer="Finance")
        purchase.move(
            "approve", source="ASKED", target="APPROVED", permission=DECIDE, only=rules.Assignee()
        )
        purchase.move(
            "sign",
            source="APPROVED",
            target="SIGNED",
            permission=DECIDE,
            only=rules.Offered() & ~rules.Made("create", "approve"),
            arguments=[Field("cost_centre", optional=True)],
        )
        install_own_types()
        self.buyer, self.manager = person("buyer", "Finance"), person("manager", "Finance")
        self.clerk, self.colleague = person("clerk", "Finance"), person("colleague", "Finance")
        self.outsider = person("outsider")
        self.lead = person("lead", permissions=["tickets.assign_task"])

    def new(self, status=None, **fields):
        row = Purchase(**{"manager": self.manager, **fields})
        return create(self.type, row, by=self.buyer, status=status)


def task_of(ticket):
    return Task.objects.open().filter(pk=ticket.pk).first()
