import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tickets", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Provider",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("is_active", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name="Service",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("is_active", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "client",
                    models.CharField(
                        db_index=True,
                        help_text="The host application's own reference.",
                        max_length=200,
                    ),
                ),
                ("description", models.CharField(blank=True, default="", max_length=2000)),
                (
                    "price",
                    models.DecimalField(
                        decimal_places=2,
                        max_digits=12,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "currency",
                    models.CharField(
                        max_length=3,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Z]{3}\\Z", "Use three capital letters, such as EUR."
                            )
                        ],
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("request_digest", models.CharField(default="", editable=False, max_length=64)),
                ("paid", models.BooleanField(default=False, editable=False)),
                ("on_hold", models.BooleanField(default=False, editable=False)),
                ("held_by", models.CharField(default="", editable=False, max_length=200)),
                ("hold_reason", models.TextField(default="", editable=False)),
                ("closed_reason", models.CharField(default="", editable=False, max_length=30)),
                ("rounds_used", models.IntegerField(default=0, editable=False)),
                ("round_deadline", models.DateTimeField(editable=False, null=True)),
                ("open_offers", models.IntegerField(default=0, editable=False)),
                (
                    "ticket",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="tickets.ticket",
                    ),
                ),
                (
                    "provider",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="orders",
                        to="orders.provider",
                    ),
                ),
                (
                    "service",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="orders",
                        to="orders.service",
                    ),
                ),
            ],
            options={
                "permissions": (
                    (
                        "act_for_provider",
                        "Can take, turn down, decline, start and complete for a provider",
                    ),
                    ("pay_order", "Can mark an order as paid"),
                    ("hold_order", "Can hold an order and release the hold"),
                    ("cancel_order", "Can cancel an order"),
                    ("release_provider", "Can release an order's provider"),
                    ("write_off_order", "Can write off an order"),
                ),
                "default_permissions": ("view", "add", "change"),
            },
        ),
        migrations.AddField(
            model_name="provider",
            name="services",
            field=models.ManyToManyField(blank=True, related_name="providers", to="orders.service"),
        ),
        migrations.CreateModel(
            name="Offer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("round", models.IntegerField()),
                ("deadline", models.DateTimeField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("taken", "Taken"),
                            ("turned_down", "Turned Down"),
                            ("lapsed", "Lapsed"),
                        ],
                        default="open",
                        max_length=20,
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="offers",
                        to="orders.order",
                    ),
                ),
                (
                    "provider",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="offers",
                        to="orders.provider",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        condition=models.Q(("state", "open")),
                        fields=["provider", "id"],
                        name="offer_open",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Decline",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="declines",
                        to="orders.order",
                    ),
                ),
                (
                    "provider",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="declines",
                        to="orders.provider",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("order", "provider"), name="one_decline")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                django.db.models.functions.text.Lower("client"), name="order_client_any_case"
            ),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(fields=["created_at"], name="order_created"),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                condition=models.Q(("on_hold", True)), fields=["ticket"], name="order_held"
            ),
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                condition=models.Q(("closed_reason__gt", "")),
                fields=["closed_reason", "ticket"],
                name="order_closed",
            ),
        ),
    ]
