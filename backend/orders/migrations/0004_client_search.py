from django.db import migrations

from tickets.migrations._concurrently import AddIndex, RemoveIndex
from tickets.models import SearchIndex


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("orders", "0003_searches_under_way")]

    operations = [
        AddIndex("order", SearchIndex(fields=("client",), name="order_client_search")),
        RemoveIndex("order", "order_client_any_case"),
    ]
