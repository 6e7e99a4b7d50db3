from django.db import connection

from tickets.models import Ticket
from tickets.simulation.forecast import Press, forecast


def foresee(of, action=None):
    ticket = Ticket.objects.get(pk=getattr(of, "ticket_id", of.pk))
    return forecast(ticket, action and Press.named(ticket.type, action), by="test")


def whole_database():
    tables = connection.introspection.table_names()
    tables += ["sqlite_sequence"] * (connection.vendor == "sqlite")
    with connection.cursor() as cursor:
        return {
            name: sorted(map(repr, cursor.execute(f'SELECT * FROM "{name}"').fetchall()))
            for name in tables
        }
