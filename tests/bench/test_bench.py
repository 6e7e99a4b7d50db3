"""The benchmark runs, and notices a wrong result. No test judges its figures."""

import json
import os
import sys

import pytest

from backend.orders.models import Order
from tests.bench import adoption, data, inbox, purchases
from tests.bench.peers import job
from tests.support.databases import on_postgres
from tests.support.rentals import Rental, declare_rentals
from tests.system.support import CHECKOUT, run
from tickets.declaring.types import declarations
from tickets.engine import adopt


def test_it_ends_with_its_figures_as_json(postgres, redis_server, prosody):
    small = (
        "--orders=20",
        "--lane=400",
        "--wakes=4",
        "--rounds=1",
        "--idle=0.1",
        "--only",
        "usher",
        "celery",
    )
    done = run(sys.executable, "-m", "tests.bench", "--json", *small, env=os.environ, cwd=CHECKOUT)
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout.splitlines()[-1])
    for figure in ("drain_per_s", "wake_p50_ms"):
        assert figures[figure].keys() == {"usher", "celery"}
    for figure in ("lone_batches_ahead", "convert_1000_lines_ms"):
        assert figures[figure].keys() == {"usher"}


@on_postgres
def test_a_result_that_is_partly_wrong_is_refused(database):
    tickets = data.add_orders(3, "DECLINED")
    job.handle(tickets[0])
    job.return_by_sql(tickets[1:])
    data.verify(tickets, "tickets_move")
    with pytest.raises(SystemExit, match="'passes': 0"):
        data.verify(tickets, "tickets_pass")
    Order.objects.filter(ticket=tickets[0]).update(provider=data.Provider.objects.get())
    with pytest.raises(SystemExit, match="'booked': 2"):
        data.verify(tickets, "tickets_move")


@on_postgres
def test_an_adoption_that_is_partly_wrong_is_refused(database, request):
    rental = declare_rentals()
    request.addfinalizer(lambda: declarations.remove("rental"))
    adoption.add_rows(8)
    adopt(rental, rental.subjects, by="test", entered_at=lambda row: row.since, paused=True)
    adoption.verify(8)
    Rental.objects.filter(pk=3).update(since=None)
    with pytest.raises(SystemExit, match=r"\(7, 8, 8\)"):
        adoption.verify(8)


@on_postgres
def test_the_inbox_is_timed_on_the_right_tasks(database, request):
    request.addfinalizer(lambda: declarations.remove("purchase"))
    purchases.add(purchases.declare(), 1000, 100)
    with pytest.raises(SystemExit, match="Wrong counts"):
        next(inbox.measure(200))
    assert next(inbox.measure(100, times=1))[0] == "The group's tasks"
