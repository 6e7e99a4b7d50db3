from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("throughput", "0001_initial")]

    operations = [
        migrations.AlterModelOptions(
            "report", {"default_permissions": ("view", "add"), "verbose_name": "throughput report"}
        ),
    ]
