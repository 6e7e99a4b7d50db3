from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tickets", "0011_worker_release"),
    ]

    operations = [
        migrations.AddField(
            model_name="incident",
            name="ticket",
            field=models.BigIntegerField(
                help_text="The id of the one that it is about.", null=True
            ),
        ),
        migrations.AddField(
            model_name="ticket",
            name="erased_at",
            field=models.DateTimeField(help_text="When it was erased or pruned.", null=True),
        ),
    ]
