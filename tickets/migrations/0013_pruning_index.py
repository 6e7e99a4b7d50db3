from django.db import migrations, models

from tickets.migrations._concurrently import AddIndex, RemoveIndex


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("tickets", "0012_erasure"),
    ]

    operations = [
        AddIndex(
            model_name="ticket",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", False)),
                fields=["erased_at", "finished_at", "id"],
                name="ticket_finished_kept",
            ),
        ),
        RemoveIndex(
            model_name="ticket",
            name="ticket_finished",
        ),
    ]
