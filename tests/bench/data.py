"""Tickets made in bulk by SQL, as the engine would have left them, and when they changed."""

from django.db import connection, transaction

from backend.orders.models import Order, Provider, Service
from blocks.contract import queue_name
from tickets.engine import lanes
from tickets.models import Move, Pass, Queue, Ticket

DECLINED_QUEUE = "service_request:DECLINED"
BATCH = 200
"""As many as Usher claims at a time."""


def run(statement, parameters=None):
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None


def service():
    return Service.objects.get_or_create(name="Plumbing")[0]


def provider():
    """The one that every order has."""
    found, _ = Provider.objects.get_or_create(name="Pipes Ltd")
    found.services.add(service())
    return found


def add_tickets(count, type_name, status, due_in=0, age=0, lane=""):
    """Returns their ids. `due_in` and `age` are seconds."""
    closed = status == "CLOSED"
    entered = f"now() - interval '{age} s'"
    ticket = {"type": type_name, "status": status, "lane": lane}
    with transaction.atomic():
        [(before,)] = run("SELECT coalesce(max(id), 0) FROM tickets_ticket")
        insert(
            Ticket,
            f"generate_series(1, {count})",
            ticket | {"last_ending": "refused" if due_in else ""},
            status_entered_at=entered,
            created_at=entered,
            due_at="NULL" if closed else f"now() + interval '{due_in} s'",
            finished_at=entered if closed else "NULL",
        )
        new = f"tickets_ticket WHERE id > {before} ORDER BY id"
        move = {"stay": 1, "target": status, "action": "create", "actor": "benchmark"}
        insert(Move, new, move, ticket_id="id", at=entered)
        [(first,)] = run(f"SELECT min(id) FROM tickets_ticket WHERE id > {before}")
    if lane:
        lanes.enter(queue_name(type_name, status), [lane])
    return range(first, first + count)


@transaction.atomic
def add_orders(count, status, **options):
    """Returns their tickets' ids."""
    tickets = add_tickets(count, "service_request", status, **options)
    order = {"service_id": service().pk, "provider_id": provider().pk, "price": 12.5}
    order |= {"currency": "EUR", "closed_reason": "completed" if status == "CLOSED" else ""}
    if status == "BOOKED":
        del order["provider_id"]
    new = f"tickets_ticket WHERE id >= {tickets[0]} ORDER BY id"
    insert(Order, new, order, ticket_id="id", client="'client-' || id", created_at="created_at")
    return tickets


def set_due(times):
    """`times` has seconds since the epoch, by ticket."""
    run(
        "UPDATE tickets_ticket SET due_at = to_timestamp(at)"
        " FROM unnest(%s::bigint[], %s::float[]) AS due (ticket, at) WHERE id = ticket",
        [list(times), list(times.values())],
    )


def add_crowd(count):
    """Tickets that need nothing now: half finished, a quarter waiting for a person, and a quarter
    deferred in the very queue that is measured, each of those with a pass."""
    day = 86400
    add_orders(count // 2, "CLOSED", age=30 * day)
    add_orders(count // 4, "ASSIGNED", age=day)
    deferred = add_orders(count // 4, "DECLINED", due_in=day, age=60)
    row = {
        "stay": 1,
        "version_id": Queue.objects.get(name=DECLINED_QUEUE).active_id,
        "ending": "deferred",
        "inputs_json": '{"context":{},"settings":{},"now":"2030-01-01T00:00:00Z","seed":1}',
        "record_json": '{"ending":"deferred"}',
    }
    tickets = f"generate_series({deferred[0]}, {deferred[-1]}) AS id"
    insert(Pass, tickets, row, ticket_id="id", first_at="now()", last_at="now()")
    settle()


def name_clients(crowd):
    """Give runs of the oldest orders, and of the newest, to one client each, for searches."""
    oldest = (("Northwind", 0.015), ("Globex", 0.045), ("Initech", 0.08))
    newest = (("Umbrella", 0.0003), ("Hooli", 0.06))
    for direction, clients in (("ASC", oldest), ("DESC", newest)):
        for name, share in clients:
            unnamed = "SELECT id FROM orders_order WHERE client LIKE 'client-%' ORDER BY id"
            chosen = f"{unnamed} {direction} LIMIT {round(share * crowd)}"
            run(f"UPDATE orders_order SET client = '{name}' WHERE id IN ({chosen})")
    settle()


def add_history(count, days):
    """Into empty tables, closed orders that arrived evenly over these days. Each has six moves, a
    few minutes apart, and every tenth has been declined on its way, which makes ten."""
    usual = ["BOOKED", "PENDING", "ASSIGNED", "PROCESS", "DONE", "CLOSED"]
    declined = [*usual[:3], "DECLINED", *usual]
    created = f"now() - interval '3 h' - ({count} - n) * interval '{days} days' / {count}"
    stays, gap = "CASE WHEN n %% 10 = 0 THEN 10 ELSE 6 END", "(60 + n %% 997) * interval '1 s'"
    closed = f"{created} + ({stays} - 1) * {gap}"
    ticket = {"type": "service_request", "status": "CLOSED"}
    times = {"created_at": created, "status_entered_at": closed, "finished_at": closed}
    insert(Ticket, f"generate_series(1, {count}) AS n", ticket, stay=stays, **times)
    order = {"service_id": service().pk, "price": 12.5, "currency": "EUR"}
    own = {"ticket_id": "id", "client": "'client-' || id", "created_at": "created_at"}
    insert(Order, "tickets_ticket ORDER BY id", order | {"closed_reason": "completed"}, **own)
    at = "created_at + (n - 1) * (finished_at - created_at) / (stay - 1)"
    path = f"(CASE WHEN stay = 10 THEN ARRAY{declined} ELSE ARRAY{usual} END)"
    moves = f"tickets_ticket, generate_series(1, stay) AS n ORDER BY {at}"
    own = {"ticket_id": "id", "stay": "n", "source": f"{path}[n - 1]", "target": f"{path}[n]"}
    insert(Move, moves, {"action": "move", "actor": "benchmark"}, at=at, **own)


def close_late(pk, at):
    Ticket.objects.filter(pk=pk).update(status_entered_at=at, finished_at=at)
    Move.objects.filter(ticket=pk, target="CLOSED").update(at=at)


def settle():
    """Do now what PostgreSQL would otherwise do during somebody's turn."""
    run("VACUUM ANALYZE")
    run("CHECKPOINT")


def insert(model, source, values, /, **expressions):
    """A row for each of `source`. Columns that are not given have the model's defaults."""
    plain = [
        field
        for field in model._meta.concrete_fields
        if not field.primary_key and field.attname not in expressions
    ]
    blank = model(**values)
    columns = ", ".join(f'"{name}"' for name in (*(f.column for f in plain), *expressions))
    selected = ", ".join([*["%s"] * len(plain), *expressions.values()])
    run(
        f"INSERT INTO {model._meta.db_table} ({columns}) SELECT {selected} FROM {source}",
        [field.get_db_prep_save(getattr(blank, field.attname), connection) for field in plain],
    )


def entries(tickets, status):
    """When each of these tickets' move to a status was committed."""
    return _commit_times(tickets, f"tickets_move WHERE target = '{status}'")


def ends(job, tickets, table):
    """When the last row of each ticket's job was committed: its move, or its pass's record."""
    return _commit_times(tickets, _last_rows(job, table))


def count_done(job, tickets, table):
    count = f"SELECT count(*) FROM {_last_rows(job, table)} AND ticket_id BETWEEN %s AND %s"
    return run(count, [tickets[0], tickets[-1]])[0][0]


def is_drained(job, tickets, table):
    """Cheap until the last ticket is done, since it is asked while somebody is being timed."""
    return count_done(job, tickets[-1:], table) and count_done(job, tickets, table) >= len(tickets)


def _last_rows(job, table):
    if table == Move._meta.db_table:
        return f"{table} WHERE source = '{job.source}'"
    version = f"(SELECT active_id FROM tickets_queue WHERE name = '{job.queue}')"
    return f"{table} WHERE version_id = {version} AND ending = 'moved'"


def _commit_times(tickets, rows):
    """By PostgreSQL's own clock."""
    return dict(
        run(
            "SELECT ticket_id, extract(epoch FROM pg_xact_commit_timestamp(xmin))::float"
            f" FROM {rows} AND ticket_id BETWEEN %s AND %s",
            [tickets[0], tickets[-1]],
        )
    )


def batches_ahead(ticket, since):
    """How many batches were claimed after the time `since`, and before the ticket's own. The passes
    of a batch all record the time of its claim."""
    [(count,)] = run(
        "WITH claim AS (SELECT ticket_id, (inputs_json::json ->> 'now')::timestamptz AS at"
        " FROM tickets_pass) SELECT count(DISTINCT at) FROM claim"
        " WHERE at > to_timestamp(%s) AND at < (SELECT at FROM claim WHERE ticket_id = %s)",
        [since, ticket],
    )
    return count


def empty():
    if Ticket.objects.exists():
        run("TRUNCATE tickets_ticket, tickets_lane CASCADE")
