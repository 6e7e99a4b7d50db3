"""The steps of `0002_searches` that read whole tables. They lock nothing for long, and can be run
again after a failure."""

from typing import Any

from django.db import migrations, models

from tickets.migrations._concurrently import AddIndex


def restart_searches(apps: Any, editor: Any) -> None:
    """From its history, start the search of each order that is back on offer after a decline."""
    database = editor.connection.alias
    orders = apps.get_model("orders", "Order").objects.using(database)
    moves = apps.get_model("tickets", "Move").objects.using(database)
    returned = orders.filter(ticket__status__in=["BOOKED", "PENDING"], declines__isnull=False)
    for ticket in set(returned.values_list("ticket", flat=True)):
        history = moves.filter(ticket=ticket)
        if decline := history.filter(target="DECLINED").order_by("stay").last():
            earlier = history.filter(action="open-offer-round", stay__lt=decline.stay).count()
            orders.filter(ticket=ticket).update(
                search_restarted_at=decline.at, earlier_rounds=earlier
            )


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("orders", "0002_searches")]

    operations = [
        AddIndex(
            "offer",
            models.Index(
                fields=("service", "id"),
                condition=models.Q(service__isnull=False),
                name="offer_latest",
            ),
        ),
        migrations.RunPython(restart_searches, migrations.RunPython.noop),
    ]
