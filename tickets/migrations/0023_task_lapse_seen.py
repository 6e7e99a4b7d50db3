from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tickets", "0022_task_due_index"),
    ]

    operations = [
        migrations.AddField(
            model_name="task",
            name="lapse_seen",
            field=models.BooleanField(
                default=False,
                help_text="Its handler has been woken because the assignment has lapsed.",
            ),
        ),
    ]
