from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tickets", "0010_roles"),
    ]

    operations = [
        migrations.AddField(
            model_name="worker",
            name="release",
            field=models.CharField(max_length=200, null=True),
        ),
    ]
