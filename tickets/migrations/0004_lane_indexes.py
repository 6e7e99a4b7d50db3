from django.db import migrations, models

from tickets.migrations._concurrently import AddIndex, RemoveIndex


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("tickets", "0003_lanes"),
    ]

    operations = [
        AddIndex(
            model_name="ticket",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False), ("paused", False)),
                fields=["type", "status", "lane", "priority", "due_at"],
                name="ticket_due_by_lane",
            ),
        ),
        AddIndex(
            model_name="ticket",
            index=models.Index(
                condition=models.Q(
                    ("due_at__isnull", False),
                    ("paused", False),
                    models.Q(("lane", ""), ("priority", 0), _negated=True),
                ),
                fields=["type", "status", "due_at"],
                name="ticket_due_laned",
            ),
        ),
        AddIndex(
            model_name="ticket",
            index=models.Index(
                condition=models.Q(("lane__gt", "")), fields=["lane", "id"], name="ticket_lane"
            ),
        ),
        RemoveIndex(
            model_name="ticket",
            name="ticket_due",
        ),
    ]
