"""The steps of `0002_searches` that read whole tables. They lock nothing for long, and can be run
again after a failure."""

from typing import Any

from django.db import migrations, models

LATEST_OFFER = models.Index(
    fields=("service", "id"), condition=models.Q(service__isnull=False), name="offer_latest"
)


def add_index(apps: Any, editor: Any) -> None:
    remove_index(apps, editor)  # A concurrent build that fails leaves an invalid index behind.
    options = {"concurrently": True} if editor.connection.vendor == "postgresql" else {}
    editor.add_index(apps.get_model("orders", "Offer"), LATEST_OFFER, **options)


def remove_index(apps: Any, editor: Any) -> None:
    editor.execute(f"DROP INDEX IF EXISTS {LATEST_OFFER.name}")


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
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.RunPython(add_index, remove_index)],
            state_operations=[migrations.AddIndex("offer", LATEST_OFFER)],
        ),
        migrations.RunPython(restart_searches, migrations.RunPython.noop),
    ]
