"""The benchmark runs, and notices a wrong result. No test judges its figures."""

import json
import os
import sys

import pytest

from tests.bench import adoption, inbox, purchases
from tests.bench.figures import RATIOS, Figures
from tests.bench.jobs import JOBS
from tests.support.databases import on_postgres
from tests.support.rentals import Rental, declare_rentals
from tests.system.support import CHECKOUT, run
from tickets.declaring.types import declarations
from tickets.engine import adopt


def test_it_ends_with_its_ratios_and_its_figures_as_json(postgres, redis_server, prosody):
    small = ("--orders=20", "--lane=400", "--wakes=4", "--rounds=1", "--idle=0.1", "--steady=0.3")
    only = ("--only", "usher", "celery", "celery_batched")
    command = (sys.executable, "-m", "tests.bench", "--json", *small, *only)
    done = run(*command, env=os.environ, cwd=CHECKOUT)
    assert done.returncode == 0, done.stderr
    *lines, last = done.stdout.splitlines()
    figures = json.loads(last)
    both = {"usher", "celery"}
    assert {job: set(names) for job, names in figures["jobs_per_s"].items()} == {
        "return": both | {"celery_batched"},
        "offer": both,
        "calls": both,
        "webhook": both,
    }
    for figure in ("drain_per_s", "wake_p50_ms"):
        assert figures[figure].keys() == both | {"celery_batched"}
    for figure in ("lone_batches_ahead", "convert_1000_lines_ms", "all_jobs_pss_mb"):
        assert figures[figure].keys() == {"usher"}
    assert figures["steady_p99_ms"].keys() == {*JOBS, "all"}
    assert all(each["usher"] > 0 for each in figures["wal_bytes"].values())
    assert [line.split("|")[1].strip() for line in lines[-len(RATIOS) :]] == [r[0] for r in RATIOS]


def test_a_ratio_is_of_medians_and_needs_both_sides():
    figures = Figures(lambda line: None)
    for ours, theirs in ((900, 100), (1000, 400), (5000, 200)):
        figures.note("offer", "usher", jobs_per_s=ours)
        figures.note("offer", "celery", jobs_per_s=theirs)
    figures.note("calls", "usher", jobs_per_s=7)
    assert list(figures.summary())[-1] == "| offer | 1,000.0 | 200.0 | 5.00 |"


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
