import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tickets", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("period_start", models.DateTimeField()),
                (
                    "period_end",
                    models.DateTimeField(help_text="This instant belongs to the next period."),
                ),
                (
                    "finished",
                    models.IntegerField(blank=True, help_text="Tickets, reports aside.", null=True),
                ),
                (
                    "ticket",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="tickets.ticket",
                    ),
                ),
            ],
            options={
                "default_permissions": ("view", "add"),
            },
        ),
    ]
