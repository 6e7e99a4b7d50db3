import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from io import StringIO
from operator import attrgetter
from types import SimpleNamespace

import psycopg
import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import F

from backend.orders.models import Service
from tests.codegen import build, long
from tests.support import publishing
from tests.support.databases import on_postgres, on_sqlite
from tests.support.own_types import install_own_types
from tests.support.rentals import (
    BoatRental,
    DailyRental,
    NamedRental,
    Rental,
    UuidRental,
    declare_rentals,
)
from tests.support.waiting import wait_for
from tickets import TicketError
from tickets.declaring.types import declarations
from tickets.engine import act, adopt, adoption, controls, create
from tickets.engine.actors import Actor
from tickets.models import Move, Note, Pass, Ticket

pytestmark = pytest.mark.usefixtures("database", "own_types")

MARCH = datetime(2020, 3, 1, 12, tzinfo=UTC)
SINCE = attrgetter("since")


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(adoption, "CHUNK", 2)


@pytest.fixture
def rental(database, own_types):
    """The type, and five rows with no tickets, whose ids and prices are 1 to 5."""
    declared = declare_rentals()
    Rental.objects.bulk_create(Rental(price=n, since=MARCH) for n in range(1, 6))
    return declared


def adopted():
    return list(Rental.objects.exclude(ticket=None).order_by("ticket").values_list("pk", flat=True))


def command(*words):
    call_command("adopt", *words, stdout=(printed := StringIO()), stderr=StringIO())
    return printed.getvalue()


def test_rows_keep_their_statuses_and_dates_whatever_their_primary_key(own_types):
    keys = {
        BoatRental: lambda n: {},
        UuidRental: lambda n: {},
        NamedRental: lambda n: {"name": ["", 'a"{,}%s', "NULL"][n]},
        DailyRental: lambda n: {"day": date(2020, 1, 1 + n // 2), "number": n % 2},
    }
    for model, key in keys.items():
        rental = declare_rentals(model)
        for n, state in enumerate(["OUT", "BACK", "LOST"]):
            model.objects.create(state=state, since=MARCH + timedelta(n), **key(n))
        for count in (3, 0):
            assert (
                adopt(rental, model.objects.all(), by="t", entered_at=SINCE, paused=True) == count
            )
        for row in model.objects.all():
            ticket, is_open = row.ticket, row.state == "OUT"
            assert (ticket.status, ticket.status_entered_at) == (row.state, row.since)
            assert (ticket.paused, bool(ticket.due_at)) == (is_open, is_open)
            assert ticket.finished_at == (None if is_open else row.since)
            assert list(ticket.moves.values_list("action", "at")) == [("adopt", row.since)]
        declarations.remove("rental")


@on_sqlite
def test_a_slice_is_taken_once_in_its_order_and_functions_see_annotations(rental):
    rows = Rental.objects.filter(ticket=None).annotate(double=F("id") * 2).order_by("-price")
    seen = []
    options = {"key": lambda row: f"k{row.double}", "lane": "old", "priority": -1}
    adopt(rental, rows[1:4], by="t", progress=lambda *counts: seen.append(counts), **options)
    assert (adopted(), seen) == ([4, 3, 2], [(2, 3), (3, 3)])
    first = Ticket.objects.earliest("pk")
    assert (first.key, first.lane, first.priority) == ("k8", "old", -1)


@on_sqlite
def test_only_the_link_and_the_status_are_written_and_nobody_is_told(rental, settings):
    settings.USHER_SUBSCRIPTIONS, settings.DEBUG = {"crm": ["rental"]}, True
    rental.save_subjects = True

    def status(row):
        row.item = "Canoe"
        return "LATE"

    adopt(rental, Rental.objects.only("item"), by="t", status=status)
    assert connection.queries == []
    assert set(Rental.objects.values_list("item", "search", "state")) == {("Tent", "", "LATE")}
    assert set(Ticket.objects.values_list("type", "status")) == {("rental", "LATE")}


@on_sqlite
def test_a_stopped_run_keeps_whole_chunks_and_the_next_finishes_it(rental):
    def stop_at_four(row):
        if row.pk == 4:
            raise KeyboardInterrupt
        return "OUT"

    with pytest.raises(KeyboardInterrupt):
        adopt(rental, Rental.objects.order_by("pk"), by="t", status=stop_at_four)
    assert (adopted(), Ticket.objects.count()) == ([1, 2], 2)
    assert adopt(rental, Rental.objects.all(), by="t") == 3


@on_sqlite
def test_a_row_is_judged_as_it_is_when_its_chunk_comes(rental):
    def meanwhile(done, total):
        if done == 2:
            Rental.objects.filter(pk=3).update(state="LATE")
            Rental.objects.filter(pk=4).update(item="Canoe")
            create(rental, Rental.objects.get(pk=5), by="other")

    tents = Rental.objects.filter(item="Tent").order_by("pk")
    assert adopt(rental, tents, by="t", progress=meanwhile) == 3
    assert (adopted(), Rental.objects.get(pk=3).ticket.status) == ([1, 2, 5, 3], "LATE")


@on_sqlite
def test_bad_rows_are_named_and_left_as_they_were_and_the_rest_are_adopted(own_types):
    rental = declare_rentals(subjects=Rental.objects.exclude(item="Hidden"))
    dates = {2: None, 3: datetime(2020, 1, 1), 4: MARCH.replace(year=9999), 5: date(2020, 1, 1)}  # noqa: DTZ001
    dates |= {1: MARCH, 8: MARCH}
    rows = [Rental(state="out"), *(Rental() for _ in range(5)), Rental(item="Hidden"), Rental()]
    Rental.objects.bulk_create(rows)
    with pytest.raises(TicketError) as caught:
        adopt(rental, Rental.objects.order_by("pk"), by="t", entered_at=lambda row: dates[row.pk])
    assert str(caught.value).splitlines() == [
        "Rows adopted: 1. Left as they were: 7.",
        "tickets.Rental 1: rental has no status 'out'.",
        "tickets.Rental 2: Its date is missing.",
        "tickets.Rental 3: Its date is 2020-01-01 00:00:00, which has no time zone.",
        "tickets.Rental 4: Its date is 9999-03-01 12:00:00+00:00, which is in the future.",
        "tickets.Rental 5: Its date is datetime.date(2020, 1, 1), which is no datetime.",
        "tickets.Rental 6: A function that adopt was given raised KeyError(6).",
        "tickets.Rental 7: The type's subjects leave it out.",
    ]
    assert (adopted(), Ticket.objects.count(), Rental.objects.get(pk=1).state) == ([8], 1, "out")


@on_sqlite
def test_what_is_no_queryset_of_the_subjects_is_refused(rental):
    rows = Rental.objects.all()
    for wrong in (Service.objects.all(), rows.values(), rows.union(rows), list(rows)):
        with pytest.raises(TicketError, match=r"not a Service|whole rows"):
            adopt(rental, wrong, by="t")


@on_postgres
def test_two_runs_wait_for_an_edit_without_holding_other_rows(rental, database, settings):
    settings.USHER_LOCK_TIMEOUT_SECONDS = 60

    def run(order):
        try:
            return adopt(rental, Rental.objects.order_by(order), by="t")
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool, psycopg.connect(database) as editor:
        editor.execute("UPDATE tickets_rental SET state = 'LATE' WHERE id = 3")
        runs = [pool.submit(run, order) for order in ("pk", "-pk")]
        wait_for(lambda: len(adopted()) == 4)
    assert sum(each.result() for each in runs) == Ticket.objects.count() == 5
    assert Rental.objects.get(pk=3).ticket.status == "LATE"


@on_postgres
def test_a_row_that_stays_locked_is_named_and_holds_up_no_other(rental, database, settings):
    settings.USHER_LOCK_TIMEOUT_SECONDS = 0.05
    with psycopg.connect(database) as editor:
        editor.execute("SELECT FROM tickets_rental WHERE id = 1 FOR UPDATE")
        with pytest.raises(TicketError, match="Rental 1: Another transaction kept it locked"):
            adopt(rental, Rental.objects.order_by("pk"), by="t")
    assert adopted() == [2, 3, 4, 5]


@on_sqlite
def test_a_preview_groups_the_first_passes_and_changes_nothing(rental, usher):
    def is_(item):
        return build.compare(build.context("rental.item"), "EQ", item)

    install_own_types()
    blocks = (
        build.if_(is_("Canoe"), long.outside("remind")),
        long.wait_until(long.entered_plus(60)),
        build.require("mark-late"),
    )
    publishing.publish(build.handler(*blocks, queue="rental:OUT"), name="watch")
    Rental.objects.filter(pk=3).update(item="Canoe")
    Rental.objects.filter(pk=4).update(since=usher.clock.now)
    Rental.objects.filter(pk=5).update(state="LATE")
    assert command("rows", "rental", "--since=since", "--paused") == "Rows adopted: 5.\n"
    before = list(Ticket.objects.values())
    assert command("preview", "rental").splitlines()[:-2] == [
        "Tickets paused since adoption: 5.",
        "",
        "LATE",
        "  1 would stay as they are, since the status has no handler.",
        "    Such as rental 5",
        "",
        "OUT",
        "  2 would ask for mark-late and be moved to LATE.",
        "    Such as rental 1, 2",
        "  1 would call remind and go on according to the answer to remind.",
        "    Such as rental 3",
        "  1 would be deferred, due again at 2030-01-07 09:01.",
        "    Such as rental 4",
    ]
    each = command("preview", "rental", "--each", "--limit=1")
    assert each == "1\tOUT\task for mark-late and be moved to LATE\n"
    assert json.loads(command("preview", "rental", "--json", "--status=OUT"))["tickets"] == 4
    usher.run()
    assert (list(Ticket.objects.values()), Pass.objects.count()) == (before, 0)
    assert "since it was adopted" in usher.why(Rental.objects.get(pk=1)).summary

    command("resume", "rental", "--rate=1000/s", "--limit=2")
    usher.run()
    assert Move.objects.filter(action="mark-late").count() == 2


def test_resuming_leaves_the_pauses_of_staff_and_can_be_repeated(rental):
    def control(name, ticket):
        assert controls.control(name, {ticket.pk: 1}, Actor("ada"), "A dispute.") == [None]

    adopt(rental, Rental.objects.filter(pk=1), by="t")
    adopt(rental, Rental.objects.order_by("pk"), by="t", paused=True)
    live, again, moved, *_ = Ticket.objects.order_by("pk")
    new = create(rental, Rental(), by="t")
    control("resume", again)
    for ticket in (live, again, new):
        control("pause", ticket)
    act(moved, "mark-late", by="t")
    for limit, resumed, left in [(["--limit=1"], 1, 2), ([], 2, 0), ([], 0, 0)]:
        printed = command("resume", "rental", "--rate=1000/s", "--by=bob", *limit)
        assert printed == f"Tickets resumed: {resumed}. Still paused since adoption: {left}.\n"
    assert set(Ticket.objects.filter(paused=True)) == {live, again, new}
    assert Note.objects.filter(action="resume", actor="bob").count() == 3


@on_sqlite
def test_resuming_keeps_to_its_rate_and_a_stop_is_no_traceback(rental, monkeypatch):
    adopt(rental, Rental.objects.all(), by="t", paused=True)
    now, seen = [0.0], []

    def sleep(seconds):
        now[0] += seconds
        seen.append((now[0], Ticket.objects.filter(paused=False).count()))
        if len(seen) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(adoption, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=sleep))
    with pytest.raises(CommandError, match="run it again"):
        command("resume", "rental", "--rate=2/m")
    assert seen == [(0, 0), (30, 1), (60, 2)]


@on_sqlite
def test_a_mistake_in_the_command_is_named(rental):
    for words, message in [
        ("rows rentl", "Did you mean 'rental'"),
        ("rows rental --since sinse", "Did you mean 'since'"),
        ("preview rental --status out", "no status 'out'"),
        ("resume rental --rate 0/s", "such as 20/s"),
        ("resume rental --rate 1/s --limit -1", "above 0"),
    ]:
        with pytest.raises(CommandError, match=message):
            command(*words.split())
