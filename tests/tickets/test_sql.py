"""The statements that go round the ORM give its results, for other people's models too."""

import uuid
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace

import psycopg
import pytest
from django.db import close_old_connections, connection, models, transaction
from django.db.models import Count, F
from django.test.utils import CaptureQueriesContext, isolate_apps

from tests.support.databases import on_postgres
from tests.support.leases import Lease, together
from tests.support.orders import DECLINED_QUEUE, RETURN, ticket_of
from tests.support.waiting import wait_for
from tickets.engine import controls, settings, sql
from tickets.engine.actors import Actor
from tickets.engine.subjects import lock_subjects, read_subjects

NOON = datetime(2030, 6, 1, 12, tzinfo=UTC)


class Words(models.TextField):
    def from_db_value(self, value, expression, connection):
        return value.split()

    def get_prep_value(self, value):
        return " ".join(value)


with isolate_apps("tickets"):

    class Plain(models.Model):
        class Meta:
            abstract = True
            app_label = "tickets"

    class Stub(Plain):
        pass

    class Depot(Plain):
        name = models.TextField()

    class Parcel(Plain):
        ticket = models.OneToOneField(Stub, models.CASCADE)
        origin = models.ForeignKey(Depot, models.CASCADE, related_name="+")
        depot = models.ForeignKey(Depot, models.CASCADE, null=True)
        label = models.TextField(default="100% wool")
        words = Words(default=list)
        price = models.DecimalField(max_digits=5, decimal_places=2, default=Decimal("1.50"))
        sent = models.DateTimeField(default=NOON)

    class Crate(Parcel):
        pass

    class Scan(Plain):
        id = models.UUIDField(primary_key=True, default=uuid.uuid4)
        ticket = models.OneToOneField(Stub, models.CASCADE)
        parcel = models.ForeignKey(Parcel, models.CASCADE)


@pytest.fixture
def parcels(database, settings):
    """Tickets 1 to 3, each with a crate and a scan."""
    settings.TIME_ZONE = "Asia/Kathmandu"
    with connection.schema_editor() as editor:
        for model in (Stub, Depot, Parcel, Crate, Scan):
            editor.create_model(model)
    depot, _ = (Depot.objects.create(name=name) for name in ("old", "new"))
    for _ in range(3):
        ticket = Stub.objects.create()
        crate = Crate.objects.create(ticket=ticket, origin=depot, depot=depot, words=["a", "b"])
        Scan.objects.create(ticket=ticket, parcel=crate)


def of(subjects):
    return SimpleNamespace(subjects=subjects)


def loaded(row):
    own = {name: value for name, value in vars(row).items() if not name.startswith("_")}
    return own | {name: each.pk for name, each in row._state.fields_cache.items()}


# Made once, so that each is shared between the two databases.
SUBJECTS = [
    Parcel.objects.select_related("depot", "origin").prefetch_related("scan_set"),
    Parcel.objects.filter(label__startswith="100%").only("ticket", "sent"),
    Parcel.objects.defer("label").annotate(double=F("price") * 2),
    Parcel.objects.annotate(scans=Count("scan")),
    Parcel.objects.filter(scan__isnull=False).distinct(),
    Parcel.objects.none(),
    Crate.objects.all(),
    Scan.objects.all(),
]


def test_subjects_are_read_and_locked_as_the_orm_reads_them(parcels):
    for subjects in SUBJECTS:
        expected = {row.ticket_id: loaded(row) for row in subjects.filter(ticket__in=[1, 3])}
        with transaction.atomic():
            for fetch in (read_subjects, lock_subjects):
                found = fetch(of(subjects), [1, 3, 2**70])
                assert {pk: loaded(row) for pk, row in found.items()} == expected


def test_threads_that_share_a_query_get_their_own_rows(parcels):
    def reader(pk):
        def read():
            rows = [read_subjects(of(SUBJECTS[0]), [pk]).popitem()[1] for _ in range(20)]
            return {scan.ticket_id for row in rows for scan in row.scan_set.all()}

        return read

    assert together(*map(reader, (1, 2, 3))) == [{1}, {2}, {3}]


def test_an_update_prepares_values_and_reaches_any_kind_of_key(parcels):
    values = {"label": "%s %", "words": ["c"], "price": Decimal("2.25"), "depot_id": None}
    sql.update(Parcel, [1], values)
    sql.update(Crate, [2], values)
    sql.update(Scan, [Scan.objects.get(ticket=1).pk], {"parcel_id": 3})
    rows = list(Parcel.objects.order_by("pk").values(*values))
    assert rows[0] == rows[1] == values != rows[2]
    assert Scan.objects.get(ticket=1).parcel_id == 3


@on_postgres
def test_a_subject_is_locked_in_its_parents_table_too(parcels, database):
    with transaction.atomic(), psycopg.connect(database) as other:
        lock_subjects(of(Crate.objects.all()), [1])
        free = other.execute("SELECT id FROM tickets_parcel ORDER BY id FOR UPDATE SKIP LOCKED")
        assert free.fetchall() == [(2,), (3,)]


@on_postgres
@pytest.mark.parametrize("relation", ["origin", "depot"])
def test_a_lock_that_waited_for_an_edit_sees_the_new_related_row(parcels, database, relation):
    def lock():
        with transaction.atomic():
            return lock_subjects(of(Parcel.objects.select_related(relation)), [1])

    with psycopg.connect(database) as editor:
        editor.execute(f"UPDATE tickets_parcel SET {relation}_id = 2")

        def commit():
            blocked = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            wait_for(lambda: editor.execute(blocked).fetchall())
            editor.commit()

        found, _ = together(lock, commit)
    assert getattr(found[1], relation).name == "new"


@on_postgres
def test_a_request_succeeds_on_a_connection_that_the_server_dropped(shop, handler_api, database):
    order = shop.declined()
    close_old_connections()  # As at the end of a request, which the test client leaves out.
    with psycopg.connect(database) as other:
        pid = connection.connection.info.backend_pid
        assert other.execute("SELECT pg_terminate_backend(%s, 30000)", [pid]).fetchone() == (True,)
    assert Lease(handler_api).ids == [order.ticket_id]


def test_a_paused_queue_leases_nothing(shop, handler_api):
    order = shop.declined()
    due_at = ticket_of(order).due_at
    controls.pause_queue(DECLINED_QUEUE, True, Actor.of("test"), "Wait")
    assert Lease(handler_api).ids == []
    assert (ticket_of(order).lease, ticket_of(order).due_at) == ("", due_at)
    controls.pause_queue(DECLINED_QUEUE, False, Actor.of("test"), "Go")
    assert Lease(handler_api).ids == [order.ticket_id]


def test_a_lost_lease_is_not_batched_with_fresh_tickets(shop, handler_api, clock):
    lost = shop.declined()
    first = Lease(handler_api)
    clock.advance(seconds=first.claim.lease_seconds + 1)
    fresh = shop.declined()
    claims = [Lease(handler_api).ids for _ in range(3)]
    assert claims == [[], [lost.ticket_id], [fresh.ticket_id]]
    assert first.act(RETURN) == [("stale", "stale")]


@on_postgres
def test_a_claim_leaves_later_commits_durable(shop, handler_api):
    shop.declined()
    settings.reconcile()  # Or the first claim would write the type's settings too.
    with connection.cursor() as cursor:
        cursor.execute("SET synchronous_commit = on")
        with CaptureQueriesContext(connection) as queries:
            assert Lease(handler_api).ids
        assert sum("UPDATE" in query["sql"] for query in queries) == 1
        cursor.execute("SHOW synchronous_commit")
        assert cursor.fetchone() == ("on",)
