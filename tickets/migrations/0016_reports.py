from django.db import migrations, models

from tickets.migrations._concurrently import AddIndex


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("tickets", "0015_open_children_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="Report",
            fields=[],
            options={"proxy": True, "default_permissions": (), "indexes": [], "constraints": []},
            bases=("tickets.move",),
        ),
        AddIndex(model_name="move", index=models.Index(fields=["at"], name="move_at")),
    ]
