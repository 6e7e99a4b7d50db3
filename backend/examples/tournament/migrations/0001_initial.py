import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tickets", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Player",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(allow_unicode=True, db_index=False, max_length=40)),
                ("rating", models.PositiveSmallIntegerField()),
                ("member", models.BooleanField(default=False)),
                (
                    "points",
                    models.IntegerField(editable=False, help_text="From the finals.", null=True),
                ),
                ("rank", models.IntegerField(editable=False, null=True)),
            ],
            options={
                "ordering": (models.OrderBy(models.F("rank"), nulls_last=True), "pk"),
                "default_permissions": ("view", "add"),
            },
        ),
        migrations.CreateModel(
            name="League",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=[("qualifying", "Qualifying"), ("final", "Final")], max_length=10
                    ),
                ),
                (
                    "format",
                    models.CharField(
                        choices=[("one-on-one", "One-on-one"), ("melee", "Melee")], max_length=10
                    ),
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
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Season",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.IntegerField()),
                (
                    "league",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="tournament.league"
                    ),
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
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Entrant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seed", models.IntegerField(null=True)),
                ("points", models.IntegerField(default=0)),
                ("rank", models.IntegerField(null=True)),
                (
                    "player",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="tournament.player"
                    ),
                ),
                (
                    "season",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entrants",
                        to="tournament.season",
                    ),
                ),
            ],
            options={
                "ordering": ("rank", "seed"),
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Battle",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("players", models.JSONField(help_text="Their names.")),
                ("winner", models.CharField(blank=True, max_length=40)),
                (
                    "ticket",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="tickets.ticket",
                    ),
                ),
                (
                    "season",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="battles",
                        to="tournament.season",
                    ),
                ),
            ],
            options={
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Tournament",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("starts_at", models.DateTimeField(help_text="When its qualifying leagues start.")),
                (
                    "seasons",
                    models.IntegerField(
                        default=1,
                        help_text="For each league.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                    ),
                ),
                (
                    "eligibility",
                    models.CharField(
                        choices=[("anyone", "Anyone"), ("members", "Members"), ("rated", "Rated")],
                        default="anyone",
                        max_length=10,
                    ),
                ),
                (
                    "min_rating",
                    models.PositiveIntegerField(default=0, help_text="If only the rated may play."),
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
        migrations.AddField(
            model_name="player",
            name="tournament",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="players",
                to="tournament.tournament",
            ),
        ),
        migrations.AddField(
            model_name="league",
            name="tournament",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="leagues",
                to="tournament.tournament",
            ),
        ),
        migrations.AddConstraint(
            model_name="player",
            constraint=models.UniqueConstraint(fields=("tournament", "name"), name="one_entry"),
        ),
    ]
