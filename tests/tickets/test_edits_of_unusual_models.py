"""Edits of subjects whose models use Django's rarer features."""

import json
from uuid import uuid4

import pytest
from django.db import connection, models
from django.db.models import Count, F, Value
from django.db.models.signals import post_save
from django.test.utils import isolate_apps

from tests.support.databases import on_sqlite
from tickets import Status, TicketType
from tickets.declaring import registry
from tickets.engine import act, actions, create
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.engine.performing import Done
from tickets.errors import Stale, TicketError
from tickets.models import TicketField


class PairField(models.TextField):
    def from_db_value(self, value, *_):
        return tuple(value.split("/"))

    def get_prep_value(self, value):
        return "/".join(value) if isinstance(value, tuple) else str(value)


class SaltedField(models.TextField):
    """Like an encrypted field, it stores the same value differently each time."""

    def from_db_value(self, value, *_):
        return json.loads(value)[1]

    def get_prep_value(self, value):
        return json.dumps([uuid4().hex, value])


class Cover:
    """It has no `__eq__`."""

    def __init__(self, colour="red"):
        self.colour = colour


class CoverField(models.TextField):
    def from_db_value(self, value, *_):
        return Cover(value)

    def get_prep_value(self, value):
        return value

    def get_db_prep_value(self, value, *_, **__):
        return value.colour


with isolate_apps("tickets"):

    class Hall(models.Model):
        sold = models.IntegerField(default=0)

        class Meta:
            app_label = "tickets"

    class Seat(models.Model):
        ticket = TicketField(null=True, related_name="+")
        hall = models.ForeignKey(Hall, models.CASCADE, null=True)
        row = models.IntegerField(default=0)
        twice = models.GeneratedField(
            expression=F("row") * 2, output_field=models.IntegerField(), db_persist=True
        )
        doors = PairField(default="a/b")
        guest = SaltedField(default=dict)
        cover = CoverField(default=Cover)
        status = models.CharField(max_length=8, db_default="FREE")

        class Meta:
            app_label = "tickets"

    class AisleSeat(Seat):
        class Meta:
            app_label = "tickets"
            proxy = True

    class Box(Seat):
        chairs = models.IntegerField(default=0)

        class Meta:
            app_label = "tickets"


@pytest.fixture
def sell(database, own_types):
    """`sell(subjects, function, *rows)` gives the rows tickets, and sells them in one batch."""
    with connection.schema_editor() as editor:
        for model in (Hall, Seat, Box):
            editor.create_model(model)

    def run(subjects, function, *rows, with_call=False, **options):
        statuses = [Status("FREE"), Status("SOLD", final=True)]
        seat = TicketType("seat", statuses=statuses, subjects=subjects, **options)
        action = function if with_call else lambda row, call: function(row)
        seat.action("sell", source="FREE", target="SOLD")(action)
        seat.action("shift", source="FREE")(lambda row, call: setattr(row, "row", row.row + 10))
        requests = [Request(create(seat, row, by="test").pk, "sell") for row in rows]
        assert actions.perform(requests, Actor("test")) == [Done("SOLD", True)] * len(rows)

    return run


def column(*names):
    return list(Seat.objects.order_by("pk").values_list(*names, flat=len(names) == 1))


@on_sqlite
@pytest.mark.parametrize("save_subjects", [False, True])
@pytest.mark.parametrize("model", [Seat, AisleSeat, Box])
def test_any_kind_of_column_is_written(sell, model, save_subjects):
    def change(seat):
        seat.row, seat.doors = F("row") + 2, ("c", "d")

    sell(model.objects.all(), change, model(), save_subjects=save_subjects, status_field="status")
    assert column("row", "twice", "doors", "status") == [(2, 4, ("c", "d"), "SOLD")]


@on_sqlite
@pytest.mark.parametrize("model", [Seat, AisleSeat, Box])
def test_what_a_receiver_writes_to_the_next_subject_is_kept(sell, model):
    def push_others(instance, created, **_):
        if not created:
            Seat.objects.exclude(pk=instance.pk).update(row=F("row") + 10)

    def step(seat):
        seat.row += 1
        seat.save(update_fields=["row"])

    post_save.connect(push_others, sender=model)
    try:
        sell(model.objects.all(), step, model(), model())
    finally:
        post_save.disconnect(push_others, sender=model)
    assert column("row") == [11, 11]


@on_sqlite
@pytest.mark.parametrize("by_query", [False, True])
def test_a_value_that_never_equals_its_copy_is_written_only_if_it_changed(sell, by_query):
    def change(seat):
        if by_query:
            Seat.objects.update(guest={"name": "Ann"}, cover=Cover("blue"))
        else:
            seat.guest["name"], seat.cover.colour = "Ann", "blue"

    sell(Seat.objects.all(), change, Seat())
    [(guest, cover)] = column("guest", "cover")
    assert (guest, cover.colour) == ({"name": "Ann"}, "blue")


@on_sqlite
def test_subjects_that_share_a_related_row_each_find_it_as_the_last_one_saved_it(sell):
    def count(seat):
        seat.hall.sold += 1
        seat.hall.save()

    hall = Hall.objects.create()
    sell(Seat.objects.select_related("hall"), count, *(Seat(hall=hall) for _ in range(3)))
    assert Hall.objects.get().sold == 3


def test_an_action_may_act_on_a_later_ticket_of_its_batch(sell):
    def step(seat):
        seat.row += 1
        for later in Seat.objects.filter(pk__gt=seat.pk):
            act(later.ticket_id, "shift", by="test")

    sell(Seat.objects.all(), step, Seat(), Seat())
    assert column("row") == [1, 11]


def test_a_status_field_with_a_database_default_lets_the_project_save_a_row_by_id(sell):
    sell(Seat.objects.all(), lambda seat: None, sold := Seat(), status_field="status")
    Seat(pk=sold.pk).save()
    Seat(pk=sold.pk + 1).save()
    assert column("status") == ["SOLD", "FREE"]


@on_sqlite
def test_a_ticket_that_an_action_has_moved_is_not_taken_for_unmoved(sell):
    sell(Seat.objects.all(), lambda seat: None, status_field="status")
    seat = registry.get("seat")
    first, second = (create(seat, Seat(), by="test") for _ in range(2))

    @seat.action("clear", source="FREE")
    def clear(row, call):
        for each in Seat.objects.filter(status="FREE"):
            act(each.ticket_id, "sell", by="test")

    requests = [Request(first.pk, "clear"), Request(second.pk, "shift")]
    done, late = actions.perform(requests, Actor("test"))
    assert (type(done), type(late)) == (Done, Stale)
    assert column("ticket__status", "status", "row") == [("SOLD", "SOLD", 0)] * 2


@on_sqlite
@pytest.mark.parametrize("model", [Seat, AisleSeat, Box])
def test_create_tells_a_saved_expression_from_an_unsaved_one(sell, model):
    made = model.objects.create(row=Value(2) + 1)
    raised, unsaved = (model.objects.create(row=Value(1)) for _ in range(2))
    raised.row = unsaved.row = F("row") + 1
    raised.save()
    sell(model.objects.all(), lambda seat: None, made, raised)
    with pytest.raises(TicketError, match="in row"):
        create(registry.get("seat"), unsaved, by="test")
    assert column("row") == [3, 2, 1]


@on_sqlite
@pytest.mark.parametrize("model", [AisleSeat, Box])
def test_later_subjects_count_an_added_row_of_any_kind(sell, model):
    seen = []

    def add_one(seat, call):
        seen.append(seat.in_hall)
        call.add(model(hall=hall))

    hall = Hall.objects.create()
    same_hall = Seat.objects.filter(hall=hall).values("hall").annotate(n=Count("pk")).values("n")
    subjects = Seat.objects.annotate(in_hall=models.Subquery(same_hall))
    sell(subjects, add_one, Seat(hall=hall), Seat(hall=hall), with_call=True)
    assert (seen, model.objects.filter(ticket=None).count()) == ([2, 3], 2)


def test_an_annotation_over_the_batchs_other_tickets_may_be_behind_where_a_query_is_not(sell):
    seen, hall = [], Hall.objects.create()
    sold = Seat.objects.filter(hall=hall, ticket__status="SOLD")
    subjects = Seat.objects.annotate(any_sold=models.Exists(sold))
    sell(
        subjects,
        lambda seat: seen.append((seat.any_sold, sold.exists())),
        *(Seat(hall=hall) for _ in range(2)),
    )
    assert seen == [(False, False), (False, True)]


def test_own_kinds_of_column_take_a_different_value_in_each_row(sell):
    def change(seat):
        seat.doors, seat.guest = ("door", str(seat.pk)), {"seat": seat.pk}

    sell(Seat.objects.all(), change, Seat(), Seat())
    assert column("doors", "guest") == [(("door", str(pk)), {"seat": pk}) for pk in column("pk")]
