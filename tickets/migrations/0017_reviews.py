import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tickets", "0016_reports"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReviewRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Waiting"),
                            ("published", "Published"),
                            ("sent_back", "Sent back"),
                            ("withdrawn", "Withdrawn"),
                            ("replaced", "Replaced"),
                        ],
                        db_index=True,
                        default="open",
                        max_length=20,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                (
                    "from_command",
                    models.BooleanField(default=False, help_text="It holds files, and no drafts."),
                ),
                ("submitted_by", models.CharField(max_length=200)),
                ("submitted_at", models.DateTimeField()),
                ("closed_by", models.CharField(blank=True, max_length=200)),
                ("closed_at", models.DateTimeField(null=True)),
                ("comment", models.TextField(blank=True, help_text="By whoever closed it.")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="installation",
            name="second_person",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="version",
            name="drawn_by",
            field=models.JSONField(
                db_default=models.Value([], models.JSONField()),
                default=list,
                help_text="Empty if that is not known, as for a file.",
            ),
        ),
        migrations.AlterField(
            model_name="version",
            name="author",
            field=models.CharField(max_length=200, verbose_name="published by"),
        ),
        migrations.CreateModel(
            name="RequestedChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        blank=True, help_text="Its file's stem, if any.", max_length=200
                    ),
                ),
                ("workspace", models.TextField()),
                ("drawn_by", models.JSONField()),
                (
                    "base",
                    models.ForeignKey(
                        help_text="The version that it was made from.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tickets.version",
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tickets.queue",
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="tickets.reviewrequest",
                    ),
                ),
            ],
            options={
                "ordering": ("queue_id",),
                "default_permissions": (),
            },
        ),
    ]
