from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tickets", "0023_task_lapse_seen"),
    ]

    operations = [
        migrations.AddField(
            model_name="task",
            name="escalates_to",
            field=models.JSONField(help_text="The `groups` and `person` that it names.", null=True),
        ),
    ]
