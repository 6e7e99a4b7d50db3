"""A batch makes, orders and ends deliveries and children in a fixed number of statements."""

from contextlib import suppress

import pytest
from django.core.exceptions import ValidationError
from django.db import DatabaseError, connection, models, transaction
from django.db.models.signals import post_save
from django.test.utils import CaptureQueriesContext, isolate_apps

from backend.orders.models import Order
from backend.orders.ticket_types import service_request
from handlers import record
from handlers.record import CHILDREN, Effects, Spawn
from tests.support.databases import on_postgres, on_sqlite
from tests.support.jobs import WORKING, declare_jobs
from tests.support.leases import Lease, together
from tickets import Field, Message, Refused, Status, TicketType
from tickets.builtin.deliveries.ticket_type import delivery
from tickets.deliveries import Topic, deliver
from tickets.engine import actions, contexts, create_many, gathering, spawns
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.engine.performing import Done
from tickets.engine.transactions import lock_tickets
from tickets.models import Delivery, Ticket, Wake
from tickets.models.tickets import TicketField

with isolate_apps("tickets"):

    class Seat(models.Model):
        ticket = TicketField(related_name="+")
        number = models.IntegerField()

        class Meta:
            app_label = "tickets"


class Club:
    """A type whose one action runs `does`."""

    def __init__(self):
        messages = [Message("hello", "shop", (Field("n", "number"), Field("pin", secret=True)))]
        self.type = TicketType("club", statuses=[Status("NEW")], messages=messages)
        self.type.action("do", source="NEW", refusals=["no"])(lambda _, call: self.does(call))
        self.news = Topic("news")

    def new(self, count):
        return [each.pk for each in create_many(self.type, by="test", inputs=[{}] * count)]


@pytest.fixture
def club(database, own_types, settings, hints, monkeypatch):
    monkeypatch.setattr("tickets.builtin.deliveries.subscriptions.declared_topics", set())
    settings.USHER_SUBSCRIPTIONS = "shop=news"
    return Club()


@pytest.fixture
def jobs(database, own_types, clock):
    return declare_jobs()


def perform(ids, action, effects=None):
    requests = [Request(pk, action, {}, effects=effects) for pk in ids]
    return [isinstance(each, Done) for each in actions.perform(requests, Actor("test"))]


def statements(work, *arguments, **options):
    with CaptureQueriesContext(connection) as made:
        work(*arguments, **options)
    return len(made)


def hello(call, n):
    return deliver(call.ticket, "hello", n=n, pin="1234")


def sent_by(sender):
    return [row.fields["n"] for row in Delivery.objects.filter(sender=sender).order_by("pk")]


def passes_hello(n):
    return Effects(deliveries=[record.Delivery("hello", {"n": n, "pin": "1"})])


@on_postgres
def test_the_statements_of_actions_that_send_and_spawn_do_not_grow(club):
    def does(call):
        hello(call, 1)
        club.news.announce(call.ticket.pk, "news", [{"n": 2}])
        hello(call, 3)
        call.spawn(club.type, "branch")
        call.spawn(club.type, "branch")

    club.does, few, many = does, club.new(6), club.new(20)
    for times in (1, 2):  # The second time, they have children already.
        counts = [statements(perform, ids, "do", passes_hello(4)) for ids in (few, many)]
        assert counts[0] == counts[1]
        assert [sent_by(pk) for pk in many] == [[1, 2, 3, 4] * times] * 20
        assert sorted(Ticket.objects.filter(key="branch").values_list("parent", flat=True)) == [
            *few,
            *many,
        ]


def test_a_refusal_takes_back_its_own_births_and_no_hint_of_the_others(club, hints):
    ids, given = club.new(5), {}

    def does(call):
        place = ids.index(call.ticket.pk)
        given[place] = hello(call, place)
        call.spawn(club.type, "branch")
        if place in (1, 4):  # It finds its own, and those of the actions before it.
            assert Delivery.objects.count() == {1: 2, 4: 3}[place]
        if place in (1, 2):
            raise Refused("no")

    club.does = does
    hints.clear()
    assert perform(ids, "do") == [True, False, False, True, True]
    assert [sent_by(pk) for pk in ids] == [[0], [], [], [3], [4]]
    kept = {given[place].pk for place in (0, 3, 4)}
    assert set(Delivery.objects.values_list("ticket", flat=True)) == kept
    children = set(Ticket.objects.filter(key="branch").values_list("pk", flat=True))
    assert len(children) == 3
    assert hinted(hints) - set(ids) == kept | children


def test_a_message_goes_with_a_savepoint_that_its_action_rolls_back(club, hints):
    def does(call):
        hello(call, 1)
        with suppress(ZeroDivisionError), transaction.atomic():
            hello(call, 2)
            raise ZeroDivisionError
        hello(call, 3)

    club.does, ids = does, club.new(2)
    assert perform(ids, "do") == [True, True]
    assert [sent_by(pk) for pk in ids] == [[1, 3], [1, 3]]
    assert hinted(hints) == set(Ticket.objects.values_list("pk", flat=True))


@pytest.mark.parametrize("failing", ["SELECT 1", "SELECT nothing"])
def test_a_message_goes_with_a_savepoint_that_is_rolled_back_during_reports(club, hints, failing):
    with transaction.atomic():
        [sender] = lock_tickets(club.new(1)).values()
        with gathering.until_the_end({sender.pk: sender}):
            club.news.announce(sender.pk, "news", [{"n": 1}])
            with suppress(DatabaseError), transaction.atomic():
                club.news.announce(sender.pk, "news", [{"n": 2}])
                connection.cursor().execute(failing)
                club.news.announce(sender.pk, "news", [{"n": 2}])
                transaction.set_rollback(True)
            deliver(sender, "hello", n=3, pin="1")
    assert sent_by(sender) == [1, 3]
    assert hinted(hints) == set(Ticket.objects.values_list("pk", flat=True))


def hinted(hints):
    return {pk for hint in hints for pk in hint.tickets}


@on_postgres
def test_a_creator_finds_the_children_of_the_reports_before_it(database, own_types, clock):
    with connection.schema_editor() as editor:
        editor.create_model(Seat)
    seat = TicketType("seat", statuses=[Status("NEW")], subjects=Seat.objects.all())

    @seat.creator
    def next_seat(inputs, parent):
        if (taken := Seat.objects.count()) == 2:
            raise ValidationError("Sold out.")
        return Seat(number=taken + 1)

    job, client = declare_jobs(child="seat")
    parents = create_many(job, by="test", inputs=[{}] * 3)
    Lease(client, WORKING).wait(CHILDREN, effects=Effects(spawns=[Spawn("seat", "a")]))
    assert sorted(Seat.objects.values_list("number", flat=True)) == [1, 2]
    assert sorted(each.child_counts["spawned"] for each in fresh(parents)) == [0, 1, 1]


@on_postgres
def test_the_ticket_that_deliver_returns_reads_as_a_stored_one(club):
    seen = []

    def does(call):
        sent = hello(call, 1)
        seen.append((sent._state.adding, sent._state.db, sent.pk, sent.delivery.pk))

    club.does = does
    assert all(perform(club.new(2), "do"))
    stored = Delivery.objects.order_by("pk").values_list("ticket", "pk")
    assert seen == [(False, "default", *ids) for ids in stored]


@on_postgres
def test_a_role_with_rights_on_tables_alone_can_deliver(club):
    club.does, ids = lambda call: hello(call, 1), club.new(2)
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("CREATE ROLE clerk")
        cursor.execute("GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO clerk")
        cursor.execute("SET LOCAL ROLE clerk")
        assert all(perform(ids, "do"))
        assert [sent_by(pk) for pk in ids] == [[1], [1]]
        transaction.set_rollback(True)  # A role belongs to the whole server.


@on_postgres
def test_the_statements_that_read_and_end_deliveries_do_not_grow(club, clock):
    club.does, counts = lambda call: [hello(call, n) for n in range(3)], []
    for size in (6, 20):
        perform(senders := club.new(size), "do")
        rows = Delivery.objects.filter(sender__in=senders).select_related("ticket")
        lines = [[row.ticket for row in rows if row.fields["n"] == n] for n in range(3)]
        reading = statements(contexts.read, delivery, lines[1])
        counts.append((reading, statements(perform, [t.pk for t in lines[0]], "mark-delivered")))
        woken = Ticket.objects.filter(delivery__sender__in=senders, wake_count=1)
        assert set(woken) == set(lines[1])
    assert counts[0] == counts[1]
    assert [row.secrets for row in Delivery.objects.filter(ended=True)] == [{"pin": None}] * 26


@on_postgres
def test_the_statements_of_passes_that_spawn_and_of_their_childrens_ends_do_not_grow(jobs):
    counts = []
    for size in (2, 6, 20):  # The first fills the caches.
        parents = create_many(jobs[0], by="test", inputs=[{}] * size)
        lease, effects = Lease(jobs[1], WORKING), Effects(spawns=[Spawn("job", k) for k in "ab"])
        spawning = statements(lease.wait, CHILDREN, effects=effects)
        children = Ticket.objects.filter(parent__in=parents).order_by("pk")
        first, *others = children.values_list("pk", flat=True)
        perform([first], "rest")
        counts.append((spawning, statements(perform, others, "finish")))
        assert [each.children["outcomes"] for each in fresh(parents)] == [
            {"gave up": 1, "finished": 1},
            *[{"finished": 2}] * (size - 1),
        ]
        perform([first, *(each.pk for each in parents)], "finish")
    assert counts[1] == counts[2]


def fresh(tickets):
    return Ticket.objects.filter(pk__in=[each.pk for each in tickets]).order_by("pk")


@on_sqlite
@pytest.mark.parametrize("few", [0, 100])
def test_a_key_is_spawned_once_in_a_family_of_any_size(club, monkeypatch, few):
    monkeypatch.setattr(spawns, "FEW_CHILDREN", few)
    club.type.children, ids = ("club",), club.new(2)
    club.does = lambda call: call.spawn(club.type, "a")
    for keys in ("ab", "bc"):
        assert all(perform(ids, "do", Effects(spawns=[Spawn("club", key) for key in keys])))
    for parent in Ticket.objects.filter(pk__in=ids):
        keys = Ticket.objects.filter(parent=parent).values_list("key", flat=True)
        assert (sorted(keys), parent.children["spawned"]) == (["a", "b", "c"], 3)


@on_postgres
def test_childrens_subjects_go_in_bulk_unless_the_app_would_notice(club, shop):
    price, saved = {"amount": "1.00", "currency": "EUR"}, []
    inputs = {"service": shop.service.pk, "client": "c", "price": price}
    club.does = lambda call: call.spawn(service_request, "order", **inputs)
    assert all(perform(club.new(2), "do"))

    def note(instance, **_):
        saved.append(instance.ticket.parent_id)

    post_save.connect(note, Order)
    try:
        assert all(perform(ids := club.new(2), "do"))
    finally:
        post_save.disconnect(note, Order)
    assert (saved, Order.objects.filter(ticket__key="order").count()) == (ids, 4)


@on_postgres
def test_a_locked_parent_keeps_no_other_from_hearing_of_its_child(jobs, worker, settings):
    parents = create_many(jobs[0], by="test", inputs=[{}] * 3)
    Lease(jobs[1], WORKING).wait(CHILDREN, effects=Effects(spawns=[Spawn("job", "a")]))
    children = list(Ticket.objects.filter(key="a").values_list("pk", flat=True))
    settings.USHER_LOCK_TIMEOUT_SECONDS = 0.05
    with transaction.atomic():
        lock_tickets([parents[0].pk])
        together(lambda: perform(children, "finish"))
    assert [each.children["ended"] for each in fresh(parents)] == [0, 1, 1]
    worker.schedule()
    assert [each.children["ended"] for each in fresh(parents)] == [1, 1, 1]
    assert not Wake.objects.exists()
