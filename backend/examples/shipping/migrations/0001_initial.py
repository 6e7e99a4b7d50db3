import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tickets", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Shipment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("member", models.BooleanField(default=False, editable=False)),
                (
                    "cents",
                    models.PositiveBigIntegerField(
                        default=0, editable=False, verbose_name="amount in cents"
                    ),
                ),
                ("urgent", models.BooleanField(default=False, editable=False)),
                ("service", models.TextField(blank=True, editable=False)),
                ("tracking", models.TextField(blank=True, editable=False)),
                (
                    "ticket",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="tickets.ticket",
                    ),
                ),
            ],
        ),
    ]
