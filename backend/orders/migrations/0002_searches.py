from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("orders", "0001_initial")]

    operations = [
        migrations.AddField(
            "order", "search_restarted_at", models.DateTimeField(editable=False, null=True)
        ),
        migrations.AddField(
            "order", "earlier_rounds", models.IntegerField(db_default=0, default=0, editable=False)
        ),
        migrations.AddField(
            "offer",
            "service",
            models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=models.DO_NOTHING,
                related_name="+",
                to="orders.service",
            ),
        ),
    ]
