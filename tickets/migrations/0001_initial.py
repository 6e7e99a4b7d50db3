import uuid

import django.core.serializers.json
import django.db.models.deletion
from django.db import migrations, models

import tickets.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Queue",
            fields=[
                ("name", models.CharField(max_length=101, primary_key=True, serialize=False)),
                ("paused", models.BooleanField(default=False, editable=False)),
            ],
            options={
                "ordering": ("name",),
                "permissions": (
                    ("pause_queue", "Can pause and resume a queue"),
                    ("view_metrics", "Can read the metrics"),
                ),
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="HandlerKey",
            fields=[
                ("prefix", models.CharField(editable=False, max_length=8, unique=True)),
                ("hashed_key", models.CharField(editable=False, max_length=150)),
                ("created", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "name",
                    models.CharField(
                        default=None,
                        help_text="A free-form name for the API key. Need not be unique. 50 characters max.",
                        max_length=50,
                    ),
                ),
                (
                    "revoked",
                    models.BooleanField(
                        blank=True,
                        default=False,
                        help_text="If the API key is revoked, clients cannot use it anymore. (This cannot be undone.)",
                    ),
                ),
                (
                    "expiry_date",
                    models.DateTimeField(
                        blank=True,
                        help_text="Once API key expires, clients cannot use it anymore.",
                        null=True,
                        verbose_name="Expires",
                    ),
                ),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("queues", models.JSONField(blank=True, default=list)),
                ("capabilities", models.JSONField(blank=True, default=list)),
            ],
            options={
                "ordering": ("-created",),
                "default_permissions": ("view", "add", "change"),
            },
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uuid", models.UUIDField(default=uuid.uuid4)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Wake",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("type", models.CharField(max_length=50)),
                ("statuses", models.JSONField()),
                ("ticket_id", models.BigIntegerField(null=True)),
                (
                    "lookups",
                    models.JSONField(
                        default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder
                    ),
                ),
                (
                    "parent_id",
                    models.BigIntegerField(help_text="Only this ticket's children.", null=True),
                ),
                (
                    "event",
                    tickets.models.fields.JsonText(
                        help_text="To put in each ticket's inbox.", null=True
                    ),
                ),
                (
                    "ended",
                    tickets.models.fields.JsonText(
                        help_text="Children that finished, by outcome.", null=True
                    ),
                ),
                (
                    "after",
                    models.BigIntegerField(
                        default=0, help_text="Tickets up to this id have been woken."
                    ),
                ),
                ("trace", models.CharField(default="", max_length=55)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Incident",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        help_text="A queue or a type, a slash, and a code.", max_length=320
                    ),
                ),
                ("example", models.TextField(help_text="The first message seen.")),
                ("opened_at", models.DateTimeField()),
                ("closed_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": ("view",),
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("closed_at", None)),
                        fields=("cause",),
                        name="one_open_incident",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("minute", models.DateTimeField()),
                ("queue", models.CharField(max_length=101)),
                ("ending", models.CharField(max_length=20)),
                ("count", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("minute", "queue", "ending"), name="tally_minute"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("type", models.CharField(max_length=50)),
                ("status", models.CharField(max_length=50)),
                (
                    "key",
                    models.CharField(
                        help_text="The application's own name for it, if any.",
                        max_length=200,
                        null=True,
                    ),
                ),
                ("stay", models.IntegerField(default=1)),
                ("status_entered_at", models.DateTimeField()),
                ("created_at", models.DateTimeField()),
                ("due_at", models.DateTimeField(null=True)),
                ("lease", models.CharField(default="", max_length=32)),
                ("wake_count", models.BigIntegerField(default=0)),
                ("leased_wake_count", models.BigIntegerField(default=0)),
                ("paused", models.BooleanField(default=False)),
                (
                    "inputs",
                    tickets.models.fields.JsonText(
                        help_text="For a type with no subject.", null=True
                    ),
                ),
                ("memory", tickets.models.fields.JsonText(null=True)),
                ("stay_memory", tickets.models.fields.JsonText(null=True)),
                ("progress", tickets.models.fields.JsonText(null=True)),
                ("outcome", models.CharField(default="", max_length=50)),
                (
                    "finished_at",
                    models.DateTimeField(
                        help_text="When it was first final or resting.", null=True
                    ),
                ),
                ("children", tickets.models.fields.JsonText(null=True)),
                ("last_ending", models.CharField(default="", max_length=20)),
                (
                    "errors",
                    models.IntegerField(
                        default=0, help_text="Passes in a row that ended in an error."
                    ),
                ),
                (
                    "alone",
                    models.BooleanField(
                        default=False, help_text="It lost a lease, so it joins no batch."
                    ),
                ),
                (
                    "lost_leases",
                    models.IntegerField(default=0, help_text="Leases in a row that it lost alone."),
                ),
                (
                    "quick_moves",
                    models.IntegerField(
                        default=0, help_text="Moves in a row that no wait preceded."
                    ),
                ),
                (
                    "trouble",
                    models.CharField(default="", help_text="Its incident's cause.", max_length=320),
                ),
                ("trace", models.CharField(default="", max_length=55)),
                (
                    "parent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tickets.ticket",
                    ),
                ),
            ],
            options={
                "permissions": (
                    ("recheck_ticket", "Can recheck a ticket now"),
                    ("pause_ticket", "Can pause and resume a ticket"),
                    ("cancel_ticket", "Can ask a ticket's handler to cancel it"),
                ),
                "default_permissions": ("view", "add"),
            },
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("cron", models.CharField(help_text="Such as 30 2 * * MON-FRI.", max_length=200)),
                (
                    "time_zone",
                    models.CharField(
                        default="UTC", help_text="Such as Europe/Berlin.", max_length=64
                    ),
                ),
                ("child", models.CharField(help_text="The ticket type to spawn.", max_length=50)),
                ("inputs", models.JSONField(blank=True, default=dict, help_text="For each child.")),
                (
                    "overlap",
                    models.CharField(
                        choices=[
                            ("wait", "Start it when the earlier ones have finished"),
                            ("skip", "Leave this time out"),
                            ("allow", "Start it anyway"),
                        ],
                        default="wait",
                        help_text="When a time comes while a child is unfinished.",
                        max_length=10,
                    ),
                ),
                (
                    "missed",
                    models.CharField(
                        choices=[
                            ("latest", "Run only the latest"),
                            ("all", "Run each, oldest first"),
                        ],
                        default="latest",
                        help_text="When several times have gone by.",
                        max_length=10,
                    ),
                ),
                ("next_at", models.DateTimeField(editable=False, null=True)),
                ("last_at", models.DateTimeField(editable=False, null=True)),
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
                "default_permissions": ("view", "add", "change"),
            },
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        blank=True, help_text="Empty for a plain note.", max_length=50
                    ),
                ),
                ("arguments", models.JSONField(null=True)),
                ("text", models.TextField(blank=True)),
                ("actor", models.CharField(max_length=200)),
                ("at", models.DateTimeField()),
                (
                    "queue",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="tickets.queue",
                    ),
                ),
                (
                    "ticket",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="tickets.ticket",
                    ),
                ),
            ],
            options={
                "default_permissions": ("view", "add"),
            },
        ),
        migrations.CreateModel(
            name="Move",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("stay", models.IntegerField()),
                (
                    "source",
                    models.CharField(help_text="None for the creation.", max_length=50, null=True),
                ),
                ("target", models.CharField(max_length=50)),
                ("action", models.CharField(max_length=50)),
                ("arguments", models.JSONField(null=True)),
                ("actor", models.CharField(max_length=200)),
                ("at", models.DateTimeField()),
                (
                    "ticket",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="moves",
                        to="tickets.ticket",
                    ),
                ),
            ],
            options={
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sender_id", models.CharField(max_length=200)),
                ("name", models.CharField(max_length=50)),
                ("payload", tickets.models.fields.JsonText()),
                ("size", models.IntegerField(help_text="Of the payload, in bytes.")),
                ("actor", models.CharField(max_length=200)),
                ("at", models.DateTimeField()),
                ("expires_at", models.DateTimeField(null=True)),
                ("used_at", models.DateTimeField(null=True)),
                ("duplicate", models.BooleanField(default=False)),
                ("count", models.IntegerField(default=1)),
                (
                    "ticket",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="tickets.ticket",
                    ),
                ),
            ],
            options={
                "default_permissions": ("view", "add"),
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("message", models.CharField(max_length=50)),
                ("destination", models.CharField(max_length=100)),
                ("kind", models.CharField(max_length=10)),
                ("fields", tickets.models.fields.JsonText(default=dict)),
                (
                    "secrets",
                    tickets.models.fields.JsonText(
                        default=dict, help_text="Its secret fields, until it ends."
                    ),
                ),
                (
                    "error",
                    models.TextField(default="", help_text="Why it was last dead or refused."),
                ),
                (
                    "ended",
                    models.BooleanField(
                        default=False, help_text="It holds back no later delivery."
                    ),
                ),
                (
                    "sender",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="tickets.ticket",
                    ),
                ),
                (
                    "ticket",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="delivery",
                        to="tickets.ticket",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "permissions": (("resolve_delivery", "Can retry and discard a delivery"),),
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.IntegerField()),
                ("name", models.CharField(max_length=200)),
                ("workspace", models.TextField()),
                (
                    "digest",
                    models.CharField(
                        help_text="Of its Python, when it was published.", max_length=64
                    ),
                ),
                ("capabilities", models.JSONField()),
                (
                    "shipped",
                    models.BooleanField(
                        default=False, help_text="An app ships it; migrate published it."
                    ),
                ),
                ("author", models.CharField(max_length=200)),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField()),
                (
                    "queue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="tickets.queue",
                    ),
                ),
            ],
            options={
                "permissions": (
                    ("draft_handler", "Can edit and try drafts of handlers"),
                    ("publish_handler", "Can publish and roll back handlers"),
                ),
                "default_permissions": ("view",),
            },
        ),
        migrations.AddField(
            model_name="queue",
            name="active",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tickets.version",
            ),
        ),
        migrations.CreateModel(
            name="Pass",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("stay", models.IntegerField()),
                ("digest", models.CharField(help_text="Of the Python that ran.", max_length=200)),
                ("worker", models.CharField(max_length=200)),
                ("ending", models.CharField(max_length=20)),
                (
                    "fingerprint",
                    models.CharField(help_text="Passes that fold have the same.", max_length=32),
                ),
                ("count", models.IntegerField(default=1)),
                ("first_at", models.DateTimeField()),
                ("last_at", models.DateTimeField()),
                ("inputs_json", models.TextField()),
                ("record_json", models.TextField()),
                (
                    "ticket",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passes",
                        to="tickets.ticket",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="passes",
                        to="tickets.version",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "passes",
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=200, primary_key=True, serialize=False)),
                ("queues", models.JSONField()),
                ("seen_at", models.DateTimeField()),
                ("live_until", models.DateTimeField()),
                (
                    "key",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="workers",
                        to="tickets.handlerkey",
                    ),
                ),
            ],
            options={
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                (
                    "queue",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="tickets.queue",
                    ),
                ),
                (
                    "workspace",
                    models.TextField(blank=True, help_text="Empty when it has no changes."),
                ),
                ("revision", models.IntegerField(default=0)),
                (
                    "tab",
                    models.CharField(help_text="The open editor that saved it.", max_length=64),
                ),
                ("author", models.CharField(max_length=200)),
                ("saved_at", models.DateTimeField(null=True)),
                (
                    "base",
                    models.ForeignKey(
                        help_text="The version that was active when it was begun.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="tickets.version",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "editor",
                "default_permissions": (),
            },
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False), ("paused", False)),
                fields=["type", "status", "due_at"],
                name="ticket_due",
            ),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(fields=["type", "status", "status_entered_at"], name="ticket_age"),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(
                condition=models.Q(("trouble__gt", "")), fields=["trouble"], name="ticket_trouble"
            ),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(
                condition=models.Q(("paused", True)), fields=["id"], name="ticket_paused"
            ),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", False)),
                fields=["finished_at"],
                name="ticket_finished",
            ),
        ),
        migrations.AddIndex(
            model_name="ticket",
            index=models.Index(
                condition=models.Q(("last_ending", "processing_error")),
                fields=["type", "status"],
                name="ticket_error",
            ),
        ),
        migrations.AddConstraint(
            model_name="ticket",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key__isnull", False), ("parent", None)),
                fields=("type", "key"),
                name="ticket_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="ticket",
            constraint=models.UniqueConstraint(
                condition=models.Q(("parent__isnull", False)),
                fields=("parent", "type", "key"),
                name="ticket_child_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="move",
            constraint=models.UniqueConstraint(fields=("ticket", "stay"), name="one_move_a_stay"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("duplicate", False), ("used_at", None)),
                fields=["ticket"],
                name="event_unused",
            ),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(
                fields=("ticket", "sender_id", "duplicate"), name="one_event_an_id"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("ended", False)),
                fields=["sender", "destination", "id"],
                name="delivery_line",
            ),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("queue", "number"), name="version_number"),
        ),
        migrations.AddIndex(
            model_name="pass",
            index=models.Index(fields=["ticket", "id"], name="pass_ticket"),
        ),
        migrations.AddIndex(
            model_name="pass",
            index=models.Index(fields=["version", "first_at"], name="pass_version"),
        ),
    ]
