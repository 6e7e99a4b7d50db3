from django.db import migrations, models

from tickets.migrations._concurrently import AddIndex


class Migration(migrations.Migration):
    atomic = False
    dependencies = [
        ("tickets", "0014_receipts"),
    ]

    operations = [
        AddIndex(
            model_name="ticket",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", True), ("parent__isnull", False)),
                fields=["parent"],
                name="ticket_open_child",
            ),
        ),
    ]
