"""Tables that a project had before Usher, with primary keys of every kind."""

import uuid

from django.db import connection, models
from django.test.utils import isolate_apps

from tickets import Field, Operation, Status, TicketType
from tickets.models import Ticket

with isolate_apps("tickets"):

    class Hire(models.Model):
        # As `TicketField(null=True)`, but unknown to `Ticket`, whose deletion would look here.
        ticket = models.OneToOneField(Ticket, models.DO_NOTHING, null=True, related_name="+")
        item = models.CharField(max_length=20, default="Tent")
        search = models.CharField(max_length=20, default="")
        state = models.CharField(max_length=20, default="OUT")
        since = models.DateTimeField(null=True)
        price = models.DecimalField(max_digits=5, decimal_places=2, default=0)
        extras = models.JSONField(default=dict)
        photo = models.FileField(null=True)

        class Meta:
            abstract = True
            app_label = "tickets"

        def save(self, **options):
            self.search = self.item.lower()
            super().save(**options)

    class Rental(Hire):
        pass

    class BoatRental(Rental):
        berth = models.IntegerField(default=1)

    class UuidRental(Hire):
        id = models.UUIDField(primary_key=True, default=uuid.uuid4)

    class NamedRental(Hire):
        name = models.CharField(primary_key=True, max_length=20, db_column="Order")

    class DailyRental(Hire):
        pk = models.CompositePrimaryKey("day", "number")
        day = models.DateField()
        number = models.IntegerField()


def declare_rentals(model=Rental, **options):
    """Make the model's table, and a ticket type for it."""
    with connection.schema_editor() as editor:
        for each in (*model._meta.parents, model):
            editor.create_model(each)
    rental = TicketType(
        "rental",
        statuses=[
            Status("OUT", handled=True),
            Status("LATE"),
            Status("BACK", resting=True),
            Status("LOST", final=True),
        ],
        context=[Field("item")],
        operations=[Operation("remind")],
        **{"subjects": model.objects.all(), "status_field": "state"} | options,
    )
    rental.move("mark-late", capability="rental.move", source="OUT", target="LATE")
    return rental
