"""A shop's own type that reads and writes for its batch, which must give what `act` gives."""

import threading
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest
from django.apps import apps
from django.db import connection, models, transaction
from django.db.models import F
from django.db.models.signals import post_save
from django.test.utils import CaptureQueriesContext, isolate_apps

from tests.codegen import build
from tests.support import publishing
from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import together
from tests.support.own_types import install_own_types
from tickets import Refused, Status, TicketError, TicketType
from tickets.deliveries import Topic
from tickets.engine import act, create, rehearsal
from tickets.engine.actions import perform
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.models import TicketField
from tickets.testing.kit import Kit

with isolate_apps("tickets"):

    class Ware(models.Model):
        name = models.TextField()
        price = models.IntegerField()
        stock = models.IntegerField(default=2)

        class Meta:
            app_label = "tickets"

    class Sale(models.Model):
        ticket = TicketField(null=True, related_name="+")
        ware = models.ForeignKey(Ware, models.CASCADE)
        buyer = models.TextField()
        total = models.IntegerField(default=0)

        class Meta:
            app_label = "tickets"

    class Entry(models.Model):
        sale = models.ForeignKey(Sale, models.CASCADE)
        parent = models.ForeignKey("self", models.CASCADE, null=True)
        text = models.TextField(default="")
        code = models.TextField(null=True, unique=True)

        class Meta:
            app_label = "tickets"

    class Voucher(models.Model):
        sale = models.OneToOneField(Sale, models.CASCADE)

        class Meta:
            app_label = "tickets"


class Store:
    """Four sales of one ware. The action is refused, at its end, for the second."""

    def __init__(self):
        statuses = [Status("OPEN", handled=True), Status("SOLD", final=True)]
        kind = TicketType("sale", statuses=statuses, subjects=Sale.objects.select_related("ware"))
        options = {"capability": "sale.sell", "refusals": ["no", "sold_out"]}
        kind.action("sell", source="OPEN", target="SOLD", **options)(self._sell)
        kind.action("tip", source="OPEN")(lambda sale, call: setattr(sale, "total", sale.total + 1))
        tea = Ware.objects.create(name="tea", price=3)
        Ware.objects.create(name="jam", price=7)
        self.tickets = [create(kind, Sale(ware=tea, buyer=each), by="test").pk for each in "abcd"]

    def _sell(self, sale, call):
        self.function(sale, call)
        if sale.buyer == "b":
            raise Refused("no")

    def sell(self, function, batches):
        """The outcomes and the rows, which are then rolled back."""
        self.function = function
        with transaction.atomic():
            outcomes = [
                getattr(outcome, "code", "ok")
                for batch in batches
                for outcome in perform([Request(pk, "sell") for pk in batch], Actor("test"))
            ]
            entries = Entry.objects.values_list("sale__buyer", "text", "parent__text")
            rows = {
                "totals": list(Sale.objects.order_by("pk").values_list("total", flat=True)),
                "wares": list(Ware.objects.order_by("pk").values_list("price", "stock")),
                "entries": list(entries.order_by("sale", "text")),
            }
            transaction.set_rollback(True)
        return outcomes, rows


@pytest.fixture
def store(database, own_types, monkeypatch):
    monkeypatch.setitem(apps.all_models["tickets"], "ware", Ware)  # For Django to copy one.
    with connection.schema_editor() as editor:
        for model in (Ware, Sale, Entry, Voucher):
            editor.create_model(model)
    return Store()


def wares(sales):
    found = Ware.objects.in_bulk({sale.ware_id for sale in sales})
    return {sale.pk: found[sale.ware_id] for sale in sales}


def entry_counts(sales):
    return dict(
        Entry.objects.filter(sale__in=sales).values_list("sale").annotate(models.Count("pk"))
    )


def enter(sales):
    Entry.objects.bulk_create(Entry(sale=sale) for sale in sales)


def changes_its_answer(sale, call):
    ware = call.read(wares)
    ware.price += 1
    sale.total = ware.price


def changes_its_subject_and_reads(sale, call):
    if sale.buyer == "c":
        sale.ware_id += 1
    sale.total = call.read(wares).price


def reads_what_it_has_added(sale, call):
    call.read(entry_counts)
    if sale.buyer == "c":
        call.add(Entry(sale=sale))
    sale.total = call.read(entry_counts) or 0


def reads_what_it_has_written(sale, call):
    if sale.buyer == "c":
        call.write(enter, sale)
    sale.total = call.read(entry_counts) or 0


def _opening_entries(sales):
    return {sale.pk: Entry.objects.get_or_create(sale=sale)[0] for sale in sales}


def writes_in_a_read(sale, call):
    call.read(_opening_entries)


def _prices_by_hand(sales):
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT s.id, price FROM tickets_sale s, tickets_ware w WHERE w.id = ware_id"
        )
        prices = dict(cursor.fetchall())
    return {sale.pk: prices[sale.pk] for sale in sales}


def reads_by_hand_beside_a_query(sale, call):
    sale.total = call.read(_prices_by_hand)
    with connection.cursor() as cursor:
        cursor.execute("UPDATE tickets_ware SET price = price + 1")


def _lengths(sales, value):
    return {sale.pk: len(str(value)) for sale in sales}


def passes_equal_arguments_of_two_types(sale, call):
    sale.total = call.read(_lengths, 1 if sale.buyer == "a" else True)


def passes_closures(sale, call):
    sale.total = call.read(lambda sales: {each.pk: ord(sale.buyer) for each in sales})
    call.write(lambda texts: Entry.objects.create(sale=sale, text=texts[0]), sale.buyer)


def _set_totals(sales):
    for sale in sales:
        sale.total = 5


def changes_subjects_in_a_write(sale, call):
    call.write(_set_totals, sale)


def _save(sales):
    for sale in sales:
        sale.save()


def saves_subjects_in_a_write(sale, call):
    sale.total = F("total") + 1
    call.write(_save, sale)


def _take_stock(ids):
    for pk in ids:
        if not Ware.objects.filter(pk=pk, stock__gt=0).update(stock=F("stock") - 1):
            raise Refused("sold_out")


def reserves_in_a_write(sale, call):
    call.write(_take_stock, sale.ware_id)


def _use_stock(ids):
    Ware.objects.filter(pk=ids[0]).update(stock=F("stock") - len(ids))


def checks_stock_that_its_subject_joins(sale, call):
    if not sale.ware.stock:
        raise Refused("sold_out")
    call.write(_use_stock, sale.ware_id)


def _sell_the_next(tickets):
    for ticket in tickets:
        with suppress(TicketError):
            act(ticket + 1, "sell", by="test")


def acts_in_a_write(sale, call):
    call.add(Entry(sale=sale))
    if sale.buyer == "c":
        call.write(_sell_the_next, sale.ticket_id)


def adds_a_tree(sale, call):
    call.add(root := Entry(sale=sale, text="root"))
    call.add(branch := Entry(sale=sale, text="branch", parent=root))
    call.add(Entry(sale=sale, text="leaf", parent=branch))


def adds_a_duplicate_before_a_nested_act(sale, call):
    if sale.buyer == "d":
        act(sale.ticket_id, "tip", by="test")
    else:
        call.add(Entry(sale=sale, code="same"))


USUAL = ["ok", "no", "ok", "ok"]
JOBS = {
    changes_its_answer: USUAL,
    changes_its_subject_and_reads: USUAL,
    reads_what_it_has_added: USUAL,
    reads_what_it_has_written: USUAL,
    writes_in_a_read: USUAL,
    reads_by_hand_beside_a_query: USUAL,
    passes_equal_arguments_of_two_types: USUAL,
    passes_closures: USUAL,
    changes_subjects_in_a_write: USUAL,
    saves_subjects_in_a_write: USUAL,
    reserves_in_a_write: ["ok", "no", "ok", "sold_out"],
    checks_stock_that_its_subject_joins: ["ok", "no", "ok", "sold_out"],
    acts_in_a_write: ["ok", "no", "ok", "wrong_status"],
    adds_a_tree: USUAL,
    adds_a_duplicate_before_a_nested_act: ["ok", "no", "action_failed", "ok"],
}
DONE_AGAIN = {
    writes_in_a_read,
    changes_subjects_in_a_write,
    saves_subjects_in_a_write,
    reserves_in_a_write,
    checks_stock_that_its_subject_joins,
    acts_in_a_write,
    adds_a_duplicate_before_a_nested_act,
}


def test_a_batch_gives_what_one_at_a_time_gives(store, caplog):
    together, done_again = {}, set()
    for job in JOBS:
        caplog.clear()
        together[job.__name__] = store.sell(job, [store.tickets])
        if "one action at a time" in caplog.text:
            done_again.add(job)
    assert done_again == DONE_AGAIN
    alone = {job.__name__: store.sell(job, [[pk] for pk in store.tickets]) for job in JOBS}
    assert [name for name in alone if together[name] != alone[name]] == []
    assert {job: alone[job.__name__][0] for job in JOBS} == JOBS


@on_postgres
def test_a_ledger_with_prices_costs_no_statement_for_each_ticket(store):
    def keep_books(sale, call):
        price = call.read(wares).price
        adds_a_tree(sale, call)
        call.add(Voucher(sale=sale))
        sale.total = price + call.read(_lengths, 0)

    def statements(tickets):
        with CaptureQueriesContext(connection) as queries:
            assert set(store.sell(keep_books, [tickets])[0]) == {"ok"}
        return len(queries)

    first, _, *others = store.tickets
    assert statements(others) == statements([first, *others])


@on_postgres
def test_a_rehearsal_keeps_nothing_and_a_handler_sells_what_is_in_stock(clock, store, settings):
    def sell(sale, call):
        sale.total = call.read(wares).price
        call.add(Entry(sale=sale))
        call.write(_take_stock, sale.ware_id)
        Topic("offers").announce(sale.ticket_id, "sold", [{"to": sale.buyer}])

    def note_save(**_):
        saves.append(1)

    settings.USHER_SUBSCRIPTIONS = {"app": ["offers"]}
    store.function, usher, saves = sell, Kit(clock), []
    post_save.connect(note_save, Entry)
    install_own_types()
    handler = build.handler(build.attempt("sell"), build.defer(60), queue="sale:OPEN")
    publishing.publish(handler, name="sale")
    last = Request(store.tickets[-1], "sell")
    assert rehearsal.run(last.ticket, lambda it: it.perform(last, Actor("test"))).status == "SOLD"
    usher.run()
    sold = list(Sale.objects.filter(ticket__status="SOLD", total=3).values_list("buyer", flat=True))
    assert len(sold) == 2
    assert sorted(Entry.objects.values_list("sale__buyer", flat=True)) == sorted(sold)
    assert sorted(each.data["to"] for each in usher.sent) == sorted(sold)
    assert (Ware.objects.get(name="tea").stock, saves) == (0, [])


@on_sqlite
def test_a_type_with_no_subjects_shares_reads_of_its_tickets(database, own_types):
    written = []
    kind = TicketType("chore", statuses=[Status("OPEN"), Status("DONE", final=True)])

    def sizes(tickets):
        return {ticket.pk: len(tickets) for ticket in tickets}

    def finish(_, call):
        call.write(written.append, call.read(sizes))

    kind.action("finish", source="OPEN", target="DONE")(finish)
    perform([Request(create(kind, by="test").pk, "finish") for _ in "ab"], Actor("test"))
    assert written == [[2, 2]]


def _lazily(items):
    yield from items


def _add_and_save(sale, call):
    call.add(row := Entry(sale=sale))
    row.save()


@on_sqlite
def test_a_mistake_fails_the_action_and_says_what_is_wrong(store, settings):
    settings.USHER_SUBSCRIPTIONS = {"app": ["offers"]}
    announce = Topic("offers").announce_many
    mistakes = {
        "call.read takes a function": lambda sale, call: call.read(wares([sale])),
        "must be hashable": lambda sale, call: call.read(_lengths, ["tea"]),
        "and not a QuerySet": lambda sale, call: call.read(lambda sales: Ware.objects.all()),
        "and not None": lambda sale, call: call.read(lambda sales: None),
        "that is no subject's": lambda sale, call: call.read(lambda sales: Ware.objects.in_bulk()),
        r"call.add\(\*rows\)": lambda sale, call: call.add([Entry(sale=sale)]),
        "added already": lambda sale, call: call.add(*[Entry(sale=sale)] * 2),
        "added and also saved": _add_and_save,
        "unsaved related object": lambda sale, call: call.add(Entry(sale=sale, parent=Entry())),
        "call.write takes a function": lambda sale, call: call.write(sale, enter),
        "_lazily would never run": lambda sale, call: call.write(_lazily, sale),
        "no ticket 999": lambda sale, call: announce("sold", [(999, {})]),
        "Give a Ticket or its id": lambda sale, call: announce("sold", [(sale, {})]),
        "a dict of data": lambda sale, call: announce("sold", [(sale.ticket_id, "tea")]),
    }
    for words, store.function in mistakes.items():
        with pytest.raises(TicketError) as failure:
            act(store.tickets[0], "sell", by="test")
        with pytest.raises((TypeError, ValueError, TicketError), match=words):
            raise failure.value.__cause__ or failure.value
    assert not Entry.objects.exists()


def _take_stock(ids):
    for pk, count in sorted(Counter(ids).items()):
        if not Ware.objects.filter(pk=pk, stock__gte=count).update(stock=F("stock") - count):
            raise Refused("sold_out")


def subtracts_in_a_write(sale, call):
    call.write(_take_stock, sale.ware_id)


def locks_the_row(sale, call):
    ware = Ware.objects.select_for_update().get(pk=sale.ware_id)
    if not ware.stock:
        raise Refused("sold_out")
    ware.stock -= 1
    ware.save()


@on_postgres
@pytest.mark.parametrize("take", [subtracts_in_a_write, locks_the_row])
def test_the_manuals_ways_with_stock_do_not_oversell_in_two_batches_at_once(store, take):
    both_have_read, waiting = threading.Barrier(2), {"a", "c"}

    def sell(sale, call):
        if sale.buyer in waiting:
            waiting.remove(sale.buyer)
            assert call.read(wares).stock == 2
            both_have_read.wait(30)
        take(sale, call)

    store.function = sell
    requests = [Request(pk, "sell") for pk in store.tickets]
    batches = (partial(perform, some, Actor("test")) for some in (requests[:2], requests[2:]))
    a, _, c, d = (getattr(each, "code", "ok") for some in together(*batches) for each in some)
    assert sorted([a, c, d]) == ["ok", "ok", "sold_out"]
    assert Ware.objects.get(name="tea").stock == 0
    assert Sale.objects.filter(ticket__status="SOLD").count() == 2
