"""What an action does to its subject is saved once, as plain Django would, or it fails clearly."""

import copy
from contextlib import suppress
from random import Random

import psycopg
import pytest
from django.contrib import admin
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from django.db import connection, models, transaction
from django.db.models import F
from django.db.models.signals import post_save
from django.test import Client
from django.test.utils import isolate_apps

from tests.support.backend import member_of
from tests.support.databases import on_postgres, on_sqlite
from tickets import Refused, Status, TicketError, TicketType
from tickets.admin import SubjectAdmin
from tickets.declaring import checks
from tickets.declaring.types import declarations
from tickets.diagnosis import diagnose
from tickets.engine import act, actions, create, renames
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.engine.performing import Done
from tickets.models import Ticket, TicketField

with isolate_apps("tickets"):

    class Owner(models.Model):
        class Meta:
            app_label = "tickets"

    class Bike(models.Model):
        ticket = TicketField(null=True, related_name="+")
        owner = models.ForeignKey(Owner, models.CASCADE, null=True)
        name = models.CharField(max_length=20, default="old")
        rides = models.IntegerField(default=0)
        parts = models.JSONField(default=dict)
        photo = models.FileField(blank=True)
        status = models.CharField(max_length=8, blank=True)

        class Meta:
            app_label = "tickets"


@pytest.fixture
def bikes(database, own_types, settings, tmp_path):
    """`bikes(**options)` declares the type, and gives it a way to run a function as an action."""
    settings.MEDIA_ROOT = tmp_path
    with connection.schema_editor() as editor:
        editor.create_model(Owner)
        editor.create_model(Bike)

    def declare(subjects=None, **options):
        statuses = [Status("OPEN"), Status("SOLD", final=True), Status("LOST", final=True)]
        subjects = Bike.objects.all() if subjects is None else subjects
        bike = TicketType("bike", statuses=statuses, subjects=subjects, **options)
        for name, target in (("edit", None), ("sell", "SOLD")):
            bike.action(name, source="OPEN", target=target, refusals=["no"])(
                lambda row, call: bike.function(row)
            )

        def run(function, *rows, action="edit"):
            bike.function = function
            return actions.perform([Request(r.ticket_id, action) for r in rows], Actor("test"))

        def new(**fields):
            create(bike, row := Bike(**fields, status="OPEN"), by="test")
            return row

        bike.run, bike.new = run, new
        return bike

    return declare


def stored(row):
    """With each JSON value's type, since 0 equals False."""
    row = Bike.objects.get(pk=row.pk)
    photo = row.photo.read() if row.photo else None
    return row.name, row.rides, repr(sorted(row.parts.items())), photo


def own(row):
    return Bike.objects.filter(pk=row.pk)


# Each step, with the field that it leaves unsaved.
ASSIGNING = {
    "rename": ("name", lambda row: setattr(row, "name", "new")),
    "name back": ("name", lambda row: setattr(row, "name", "old")),
    "add by F": ("rides", lambda row: setattr(row, "rides", F("rides") + 1)),
    "count back": ("rides", lambda row: setattr(row, "rides", 0)),
    "False": ("parts", lambda row: row.parts["bell"].update(rings=False)),
    "zero": ("parts", lambda row: row.parts["bell"].update(rings=0)),
    "attach": ("photo", lambda row: setattr(row, "photo", ContentFile(b"new", "photo"))),
    "detach": ("photo", lambda row: setattr(row, "photo", "")),
}
# Each step, with the fields that it saves or reloads.
EVERY = ("name", "rides", "parts", "photo")
SYNCING = {
    "save": (EVERY, lambda row: row.save()),
    "save rides": (["rides"], lambda row: row.save(update_fields=["rides"])),
    "reload": (EVERY, lambda row: row.refresh_from_db()),
    "reload name": (["name"], lambda row: row.refresh_from_db(fields=["name"])),
    "look": ((), lambda row: (row.name, row.rides, row.parts, row.photo.name)),
}
QUERYING = {
    "update name": lambda row: own(row).update(name="queried"),
    "update rides": lambda row: own(row).update(rides=F("rides") + 10),
    "update nobody": lambda row: Bike.objects.filter(pk=0).update(name="x", rides=5),
}
STEPS = {name: each[1] for name, each in (ASSIGNING | SYNCING).items()} | QUERYING


def in_plain_django(row, steps):
    """Makes the steps, and then saves the fields that they changed and did not save."""

    def values():
        return {name: repr(copy.copy(row.__dict__.get(name))) for name in ("name", "parts")}

    row, synced, unsaved = own(row).get(), {}, set()
    synced = values() | {"rides": row.rides}
    for step in steps:
        STEPS[step](row)
        if step in ASSIGNING:
            unsaved.add(ASSIGNING[step][0])
        elif step in SYNCING:
            unsaved -= set(SYNCING[step][0])
            synced |= {
                n: v for n, v in (values() | {"rides": row.rides}).items() if n in SYNCING[step][0]
            }
    now = values() | {"rides": row.rides}
    same = {n for n in now if now[n] is synced[n] or (n != "rides" and now[n] == synced[n])}
    row.save(update_fields=unsaved - same)


@pytest.mark.parametrize("save_subjects", [False, True])
def test_any_steps_leave_the_row_as_plain_django_does_or_fail_clearly(bikes, save_subjects):
    bike, random, failed = bikes(save_subjects=save_subjects), Random(7), []
    for _ in range(80):
        steps = random.choices(list(STEPS), k=random.randint(1, 5))
        row, twin = bike.new(parts={"bell": {"rings": 0}}), Bike(parts={"bell": {"rings": 0}})
        twin.save()
        [outcome] = bike.run(lambda row, steps=steps: [STEPS[step](row) for step in steps], row)
        if isinstance(outcome, Done):
            in_plain_django(twin, steps)
        else:
            assert (outcome.code, bool({*steps} & {*QUERYING})) == ("bad_edit", True), steps
            failed.append(steps)
        assert stored(row) == stored(twin), steps
    assert len(failed) < 8


@on_sqlite
@pytest.mark.parametrize("deferred", [False, True])
@pytest.mark.parametrize(
    ("steps", "name", "rides"),
    [
        (["add by F", "save"], "old", 1),
        (["add by F", "save", "add by F"], "old", 2),
        (["rename", "save", "name back"], "old", 0),
        (["rename", "save", "update name"], "queried", 0),
        (["update name", "rename"], "new", 0),
        (["update name", "reload", "name back"], "old", 0),
        (["look", "update rides", "rename"], "new", 10),
        (["rename", "update nobody"], "new", 0),
    ],
)
def test_the_known_ways_to_lose_or_repeat_a_write(bikes, deferred, steps, name, rides):
    bike = bikes(Bike.objects.only("ticket") if deferred else None)
    row = bike.new()
    assert bike.run(lambda row: [STEPS[s](row) for s in steps], row) == [Done("OPEN", False)]
    assert stored(row)[:2] == (name, rides)


def add_in_bulk(row):
    row.rides = F("rides") + 1
    Bike.objects.bulk_update([row], ["rides"])


@on_sqlite
@pytest.mark.parametrize(
    ("function", "said"),
    [
        (add_in_bulk, "changed rides on its subject, and then by a query"),
        (lambda row: setattr(row, "pk", 99), "cannot change its subject's id"),
        (lambda row: setattr(row, "ticket", None), "cannot change its subject's ticket"),
        (lambda row: setattr(row, "status", "LOST"), "follows the ticket"),
        (lambda row: setattr(row, "owner", Owner()), "ValueError"),
    ],
)
def test_what_cannot_be_saved_for_certain_fails_and_leaves_nothing(bikes, function, said):
    bike = bikes(status_field="status")
    row = bike.new()
    before = list(Bike.objects.values())
    [outcome] = bike.run(function, row)
    assert said in outcome.detail
    assert list(Bike.objects.values()) == before


@on_sqlite
def test_a_related_row_that_is_saved_after_its_assignment_is_linked(bikes):
    def give(row):
        row.owner = Owner()
        row.owner.save()

    bike = bikes()
    bike.run(give, row := bike.new())
    assert own(row).get().owner == Owner.objects.get()


def test_each_action_of_a_batch_finds_the_table_as_those_before_it_left_it(bikes):
    bike, seen = bikes(), []
    rows = [bike.new(name=name) for name in ("quiet", "asks", "writes", "refuses", "quiet")]

    def ride(row):
        row.rides += 1
        if row.name in ("asks", "refuses"):
            seen.append(Bike.objects.filter(rides__gt=0).count())
        if row.name == "refuses":
            raise Refused("no")
        if row.name == "writes":
            Bike.objects.exclude(pk=row.pk).update(rides=F("rides") + 10)

    bike.run(ride, *rows)
    assert (seen, [stored(row)[1] for row in rows]) == ([1, 5], [11, 11, 1, 10, 11])


@on_postgres
def test_a_neighbours_bad_value_is_not_blamed_on_the_action_that_queries_next(bikes):
    def spoil_or_ask(row):
        if row.name == "bad":
            row.name = "x" * 21
        else:
            with suppress(Exception):
                Bike.objects.count()

    bike = bikes()
    bad, good = bike.run(spoil_or_ask, bike.new(name="bad"), bike.new())
    assert (bad.code, good) == ("action_failed", Done("OPEN", False))


@on_sqlite
def test_save_subjects_saves_once_and_only_a_change(bikes):
    bike, heard = bikes(save_subjects=True, status_field="status"), []
    row = bike.new()

    def hear(instance, **_):
        heard.append((instance.name, instance.status, own(instance).get().status))

    post_save.connect(hear, sender=Bike)
    bike.run(lambda row: None, row)
    bike.run(lambda row: (STEPS["rename"](row), row.save()), row)
    bike.run(STEPS["name back"], row, action="sell")
    assert heard == [("new", "OPEN", "OPEN"), ("old", "SOLD", "SOLD")]


@pytest.mark.parametrize("save_subjects", [False, True])
def test_an_action_may_delete_its_subject(bikes, save_subjects):
    bike = bikes(save_subjects=save_subjects, status_field="status")
    for delete in (Bike.delete, lambda row: own(row).delete()):
        assert bike.run(delete, bike.new(), action="sell") == [Done("SOLD", True)]
    assert not Bike.objects.exists()


@on_postgres
def test_the_column_follows_a_renamed_status_and_a_locked_row_waits(bikes, database):
    bike = bikes(status_field="status")
    locked, _ = bike.new(), bike.new()
    declarations.remove("bike")
    statuses = [Status("STOCKED", was=["OPEN"])]
    TicketType("bike", statuses=statuses, subjects=Bike.objects.all(), status_field="status")
    both = Bike.objects.order_by("pk").values_list("status", "ticket__status")
    with psycopg.connect(database) as other:
        other.execute(f"SELECT FROM {Bike._meta.db_table} WHERE id = %s FOR UPDATE", [locked.pk])
        renames.move_all(print)
    assert list(both.all()) == [("OPEN", "OPEN"), ("STOCKED", "STOCKED")]
    renames.move_all(print)
    assert list(both.all()) == [("STOCKED", "STOCKED")] * 2


def test_saving_an_old_copy_keeps_the_link_and_the_status(bikes, caplog):
    bike, old = bikes(status_field="status"), Bike.objects.create(status="mine")
    old.status = "mine too"
    old.save()
    assert own(old).get().status == "mine too"
    ticket = create(bike, row := own(old).get(), by="test")
    bike.run(lambda row: None, row, action="sell")
    old.name = "kept"
    old.save()
    assert own(old).values_list("ticket", "status", "name").get() == (ticket.pk, "SOLD", "kept")
    assert "follows the ticket" not in caplog.text
    old.status = "LOST"
    old.save()
    assert "as 'SOLD', and not 'LOST'" in caplog.text


@on_sqlite
def test_a_status_field_gives_the_start_and_is_read_only_on_the_desk(bikes, monkeypatch):
    bike, desk = bikes(status_field="status"), SubjectAdmin(Bike, admin.site)
    assert desk.get_readonly_fields(None, Bike()) == []
    assert create(bike, row := Bike(status="LOST"), by="test").status == "LOST"
    assert desk.get_readonly_fields(None, row) == ["status"]
    assert checks.check_status_fields() == []
    monkeypatch.setattr(Bike._meta.get_field("status"), "choices", [("OPEN", "Open")])
    assert "lack SOLD, LOST" in checks.check_status_fields()[0].msg
    with pytest.raises(TicketError, match="a row that has no ticket"):
        act(Bike().ticket, "sell", by="test")


@on_sqlite
@pytest.mark.parametrize(("field", "said"), [("rides", "no text field"), ("none", "no text field")])
def test_a_status_field_must_be_able_to_hold_the_statuses(bikes, field, said):
    with pytest.raises(ImproperlyConfigured, match=said):
        bikes(status_field=field)
    with pytest.raises(ImproperlyConfigured, match="no room for 'UNDER_REPAIR'"):
        statuses = [Status("UNDER_REPAIR")]
        TicketType("bike", statuses=statuses, subjects=Bike.objects.all(), status_field="status")


@on_sqlite
def test_an_action_is_told_its_user(bikes):
    bike, users, clerk = bikes(), [], member_of("Support")
    bike.action("greet", source="OPEN", permission="tickets.add_note")(
        lambda row, call: users.append(call.user)
    )
    for by in (clerk, "shop"):
        act(bike.new().ticket, "greet", by=by)
    assert users == [clerk, None]


@on_sqlite
def test_staff_can_abandon_a_ticket_only_when_its_subject_is_gone(bikes):
    bike, staff = bikes(), Client()
    staff.force_login(member_of("Support"))
    ticket = bike.new().ticket
    page = f"/admin/tickets/ticket/{ticket.pk}/change/"
    assert "Abandon" not in staff.get(page).text
    with pytest.raises(Refused, match="Its subject is there"):
        act(ticket, "abandon:LOST", by="test", arguments={"reason": "A whim."})
    with transaction.atomic():
        Bike.objects.all().delete()
    assert "its bike is gone" in diagnose(ticket.pk).summary
    assert "Abandon as LOST</button>" in staff.get(page).text
    with pytest.raises(TicketError, match="needs the permission"):
        act(ticket, "abandon:LOST", by=member_of("Operator"), arguments={"reason": "Gone."})

    form = {"operation": "action-abandon:LOST", "tickets": f"{ticket.pk}:1", "reason": "Gone."}
    staff.post("/admin/tickets/ticket/operate/", form)

    assert Ticket.objects.values_list("status", "outcome").get() == ("LOST", "subject deleted")
    assert diagnose(ticket.pk).code == "finished"
    assert ticket.moves.get(stay=2).arguments == {"reason": "Gone."}
