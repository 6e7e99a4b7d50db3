from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import psycopg
import pytest
from django.core.files.base import ContentFile
from django.db import DataError, IntegrityError, connection, transaction
from django.db.models import F
from django.db.models.signals import pre_save
from django.test import TestCase
from django.test.utils import CaptureQueriesContext

from backend.orders.models import Service
from tests.support.databases import on_postgres, on_sqlite
from tests.support.rentals import BoatRental, Rental, UuidRental, declare_rentals
from tickets import TicketError
from tickets.engine import create, create_many, creation, sql
from tickets.models import Lane, Move, Ticket

pytestmark = pytest.mark.usefixtures("database", "own_types")


def refused(code, function, *arguments, **options):
    before = Ticket.objects.count()
    with pytest.raises(TicketError) as caught:
        function(*arguments, by="test", **options)
    assert (caught.value.code, Ticket.objects.count()) == (code, before)
    return caught.value.detail


def columns(row):
    return {name: value for name, value in vars(row).items() if name != "_state"}


@on_sqlite
def test_a_saved_row_that_differs_from_the_stored_one_is_refused():
    rental = declare_rentals()
    edits = {"item": "Stove", "extras": {"pegs": False}, "price": F("price") + 1}
    for name, value in (edits | {"photo": ContentFile(b"", name="a.png")}).items():
        row = Rental.objects.create(extras={"pegs": 0})
        setattr(row, name, value)
        assert f"in {name}." in refused("unsaved_changes", create, rental, row)
    old_copy = Rental.objects.create()
    Rental.objects.update(item="Canoe")
    refused("unsaved_changes", create, rental, old_copy)
    old_copy.refresh_from_db()
    assert create(rental, old_copy, by="test") == Rental.objects.get(pk=old_copy.pk).ticket


def test_a_row_that_was_just_saved_is_taken_whatever_types_its_values_had():
    rental = declare_rentals()
    extras = {"z": (1, 2.0, 1e20), 3: None}
    row = Rental.objects.create(price=1.1, since="2020-01-01T00:00Z", extras=extras)
    create(rental, row, by="test", status="LATE")
    stored = Rental.objects.get()
    assert (stored.ticket, stored.state, stored.price) == (row.ticket, "LATE", Decimal("1.10"))


@on_sqlite
@pytest.mark.parametrize("make", [create, lambda type, row, by: create_many(type, [row], by=by)])
def test_an_object_that_cannot_have_the_ticket_is_refused(make):
    rental = declare_rentals(BoatRental)
    first = create(rental, BoatRental(id=7), by="test")
    free, gone = BoatRental.objects.create(item="Canoe"), BoatRental.objects.create()
    BoatRental.objects.filter(pk=gone.pk).delete()
    for code, row in [
        ("bad_subject", Service(name="Plumbing")),
        ("bad_subject", {"item": "Tent"}),
        ("has_ticket", BoatRental(id="7")),
        ("has_ticket", BoatRental.objects.get(pk=7)),
        ("bad_subject", BoatRental(id=free.pk)),
        ("not_found", gone),
    ]:
        refused(code, make, rental, row)
    assert set(Rental.objects.values_list("ticket", "item")) == {
        (first.pk, "Tent"),
        (None, "Canoe"),
    }


@on_sqlite
@pytest.mark.parametrize("model", [Rental, BoatRental, UuidRental])
def test_a_rollback_at_any_depth_leaves_the_objects_as_they_were(model):
    rental = declare_rentals(model)
    rows = [model(), model.objects.create()]

    def links():
        return [(row.pk, row.id, row.ticket_id, row.ticket, row.state) for row in rows]

    before = links()
    with pytest.raises(IntegrityError):
        create_many(rental, [*rows, model(price=None)], by="test", status="LATE")
    assert links() == before
    with transaction.atomic():
        kept = create(rental, other := model(), by="test")
        with suppress(KeyError), transaction.atomic():
            create(rental, rows[0], by="test")
            raise KeyError
        assert rows[0].ticket is None
    with transaction.atomic():
        create_many(rental, rows, by="test", status="LATE")
        transaction.set_rollback(True)
    assert links() == before
    assert create_many(rental, rows, by="test") == [row.ticket for row in rows]
    assert (other.ticket, model.objects.exclude(ticket=None).count()) == (kept, 3)


@on_sqlite
def test_a_commit_hook_that_raises_is_not_taken_for_a_rollback():
    rental, row = declare_rentals(), Rental()
    with suppress(ZeroDivisionError), transaction.atomic():
        transaction.on_commit(lambda: 1 / 0)
        create(rental, row, by="test")
    assert row.ticket == Rental.objects.get().ticket is not None


def test_many_are_made_as_each_would_be_alone_and_come_back_in_order(jobs, monkeypatch):
    monkeypatch.setattr(creation, "CHUNK", 2)
    each = [
        {"key": "é'", "inputs": {"size": 1}, "status": "WORKING", "lane": "a", "priority": -1},
        {"key": None, "inputs": {}, "status": "DONE", "lane": "", "priority": 0},
        {"key": "c", "inputs": {"size": 2.5}, "status": "RESTING", "lane": "b", "priority": 7},
    ]

    def stored():
        tickets = list(Ticket.objects.order_by("pk").values())
        return tickets, list(Move.objects.order_by("pk").values("stay", "target", "actor", "at"))

    with transaction.atomic():
        for options in each:
            create(jobs[0], by="test", **options)
        alone = stored()
        transaction.set_rollback(True)
    lists = {name: [options[name] for options in each] for name in each[0]}
    tickets = create_many(jobs[0], by="test", keys=lists.pop("key"), **lists)
    together = stored()
    assert [columns(ticket) for ticket in tickets] == together[0]
    assert [row | {"id": 0} for row in together[0]] == [row | {"id": 0} for row in alone[0]]
    assert together[1] == alone[1]
    assert [lane.name for lane in Lane.objects.all()] == ["a"]


@on_sqlite
def test_one_bad_entry_leaves_nothing(jobs, monkeypatch):
    monkeypatch.setattr(creation, "CHUNK", 2)
    job = jobs[0]
    create(job, by="test", key="used")
    assert "'used'" in refused("duplicate_key", create_many, job, keys=["a", "b", "c", "used"])
    assert "'a'" in refused("duplicate_key", create_many, job, keys=["a", "a"])
    assert "'a'" in refused("duplicate_key", create_many, job, keys=["a", "b", "a"])
    refused("unknown_status", create_many, job, keys=["a", "b"], status=["DONE", "GONE"])
    for bad in [
        {},
        {"keys": "ab"},
        {"keys": [1]},
        {"keys": ["a"], "lane": ["a", "b"]},
        {"inputs": [{"size": 1}, {"size": "big"}]},
        {"inputs": [3]},
    ]:
        refused("bad_arguments", create_many, job, **bad)
    refused("bad_subject", create_many, declare_rentals(), [Rental()] * 2)
    assert create_many(job, by="test", inputs=iter([])) == []


@on_sqlite
@pytest.mark.parametrize(("save_subjects", "search"), [(False, ""), (True, "tent")])
def test_many_new_subjects_run_their_own_save_only_if_the_type_asks(save_subjects, search):
    rental = declare_rentals(save_subjects=save_subjects)
    create_many(rental, [Rental(), Rental()], by="test", status=["LATE", "LOST"])
    create(rental, Rental(state="LOST"), by="test")
    rows = Rental.objects.order_by("pk").values_list("search", "state", "ticket__status")
    assert list(rows) == [
        (search, "LATE", "LATE"),
        (search, "LOST", "LOST"),
        ("tent", "LOST", "LOST"),
    ]


@on_sqlite
def test_a_saved_row_starts_in_the_status_that_it_holds():
    rental = declare_rentals()
    rows = [Rental.objects.create(state=state) for state in ("LATE", "")]
    assert [create(rental, row, by="test").status for row in rows] == ["LATE", "OUT"]


@on_postgres
def test_a_new_row_does_not_replace_one_that_has_got_its_id_meanwhile(database):
    rental = declare_rentals()

    def rival(instance, **_):
        with psycopg.connect(database) as other:
            other.execute(
                "INSERT INTO tickets_rental (id, item, search, state, price, extras)"
                " VALUES (7, 'Canoe', '', '', 0, '{}')"
            )

    pre_save.connect(rival, sender=Rental)
    try:
        with pytest.raises(IntegrityError):
            create(rental, Rental(pk=7), by="test")
    finally:
        pre_save.disconnect(rival, sender=Rental)
    assert list(Rental.objects.values_list("item", "ticket")) == [("Canoe", None)]


@on_postgres
def test_the_statements_do_not_grow_with_the_tickets():
    rental, counts = declare_rentals(), []
    for count in (2, 200):
        rows = [*Rental.objects.bulk_create(Rental() for _ in range(count))]
        rows += (Rental() for _ in range(count))
        with CaptureQueriesContext(connection) as queries:
            create_many(rental, rows, by="test", keys=[f"{count}-{n}" for n in range(2 * count)])
        counts.append(len(queries))
    assert counts[0] == counts[1]


@on_postgres
def test_a_text_that_is_too_long_for_its_column_is_not_cut_short():
    declare_rentals()
    row = Rental.objects.create()
    row.state = "X" * 21
    with pytest.raises(DataError):
        sql.update_each([row], [Rental._meta.get_field("state")])


@on_sqlite
@pytest.mark.parametrize("model", [Ticket, Move])
def test_a_quick_instance_is_what_the_model_would_make(model):
    assert columns(sql.instance(model, stay=3)) == columns(model(stay=3))
    assert not any(callable(f.default) and f.has_default() for f in model._meta.concrete_fields)


def test_a_row_is_taken_though_its_columns_hold_its_values_in_another_form():
    rental = declare_rentals()
    repeated_hour = datetime(2020, 10, 25, 2, 30, tzinfo=ZoneInfo("Europe/Paris"))
    given = [
        *({"price": each} for each in ("19.9", 2.675, "0.125", 0.1 + 0.2, Decimal(10) / 3)),
        *({"since": each} for each in (repeated_hour, repeated_hour.replace(month=6))),
        {"photo": "kept/elsewhere.png"},
    ]
    rows = [Rental.objects.create(**values) for values in given]
    rows.append(Rental.objects.only("item").get(pk=Rental.objects.create().pk))
    create_many(rental, rows, by="test")
    assert not Rental.objects.filter(ticket=None).exists()
    for name, value in {"price": "3.34", "since": repeated_hour.replace(fold=1)}.items():
        row = Rental.objects.create(price=Decimal(10) / 3, since=repeated_hour)
        setattr(row, name, value)
        assert f"in {name}." in refused("unsaved_changes", create, rental, row)


@on_sqlite
def test_a_rollback_that_is_noticed_late_leaves_a_later_link_alone():
    rental, row = declare_rentals(), Rental.objects.create()
    with transaction.atomic():
        with TestCase.captureOnCommitCallbacks() as held:
            create(rental, row, by="test")
        transaction.set_rollback(True)
    ticket = create(rental, row, by="test")
    held.clear()
    assert row.ticket == ticket
