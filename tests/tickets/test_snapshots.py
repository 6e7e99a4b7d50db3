"""What passes store grows in step with what is new in them, and each still gives all it read."""

import hashlib
from datetime import timedelta
from random import Random

import msgspec
import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from handlers.record import Inputs
from tests.support.backend import client_for, member_of
from tests.support.databases import on_postgres
from tests.support.jobs import WORKING
from tests.support.leases import Lease, together
from tickets.desk.timeline import timeline
from tickets.engine import create, wake
from tickets.engine.snapshots import Earlier
from tickets.models import Pass, Snapshot
from tickets.models.records import with_inputs
from tickets.models.snapshots import edited, edits_between
from tickets.operations.pruning import prune
from tickets.simulation.replay import cases


def noise(seed):
    return hashlib.shake_128(str(seed).encode()).hexdigest(100)


def piled_up(n):
    return {"events": [{"id": i, "name": "reply", "payload": noise(i)} for i in range(n + 1)]}


def answered(n):
    """Each new note lands among the old ones, as in PostgreSQL's order of keys."""
    notes = {f"call {noise(i)[:8]}": {"result": "ok", "value": "é" * 150} for i in range(n + 1)}
    return {"stay_memory": dict(sorted(notes.items()))}


def remembered(n):
    return {"memory": {"count": n, "list": list(map(noise, range(n + 1)))}}


def unchanged(n):
    return {"memory": {"before": n, "large": [0] * 7000, "zafter": n}}


class Job:
    """A ticket whose passes report whatever context a test gives."""

    def __init__(self, jobs):
        self.type, self.client = jobs
        self.ticket = create(self.type, by="test")
        self.read = {}
        """For each row of passes, the inputs of the latest pass in it."""

    def run(self, context, reason):
        wake(self.type, self.ticket)
        lease = Lease(self.client, WORKING)
        [claimed] = lease.claim.tickets
        claimed.context = context
        lease.wait("reply", reason=str(reason))
        inputs = Inputs(context, lease.claim.settings, lease.claim.now, claimed.seed)
        self.read[self.ticket.passes.latest("pk").pk] = inputs

    def stored(self):
        texts = self.ticket.passes.values_list("inputs_json", flat=True)
        return sum(map(len, [*texts, *self.ticket.snapshots.values_list("edits_json", flat=True)]))

    def is_exact(self):
        found = {row.pk: row.inputs for row in with_inputs(self.ticket.passes.order_by("pk"))}
        left = {pk: self.read[pk] for pk in sorted(self.ticket.passes.values_list("pk", flat=True))}
        return found and msgspec.json.encode(found) == msgspec.json.encode(left)


@pytest.fixture
def job(jobs):
    return Job(jobs)


@on_postgres
@pytest.mark.parametrize("context", [piled_up, answered, remembered, unchanged])
def test_passes_store_a_few_copies_of_their_context_and_a_little_each(job, context):
    for n in range(30):
        job.run(context(n), reason=n * 2 // 3)
    assert job.is_exact() and len(job.read) == 20
    assert job.stored() < 4 * len(msgspec.json.encode(context(29))) + 20 * 300


def test_a_fold_adds_no_snapshot_and_spoils_none(job):
    for n in range(5):
        job.run(unchanged(n), reason=min(n, 2))
    assert Snapshot.objects.count() == 2
    job.run({"memory": {"small": 1}}, reason=2)
    assert job.is_exact()
    job.run(unchanged(0), reason=3)
    assert job.is_exact() and Snapshot.objects.filter(parent=None).count() == 1


@on_postgres
def test_a_small_context_stays_in_its_row_and_costs_no_query(job):
    with CaptureQueriesContext(connection) as queries:
        for n in range(3):
            job.run({"memory": {"count": n}}, reason=n)
        assert job.is_exact()
    assert not [each for each in queries if "snapshot" in each["sql"]]
    assert {r.pk: msgspec.json.decode(r.inputs_json, type=Inputs) for r in Pass.objects.all()} == (
        job.read
    )


@on_postgres
def test_a_fold_by_an_older_release_is_read_as_it_was_written(job):
    for n in range(2):
        job.run(unchanged(n), reason=n)
    pk = max(job.read)
    job.read[pk].context = unchanged(7)
    Pass.objects.filter(pk=pk).update(inputs_json=msgspec.json.encode(job.read[pk]).decode())
    job.run(unchanged(8), reason=2)
    assert job.is_exact()


def test_the_api_the_desk_and_replay_read_any_number_of_passes_in_one_more_query(job):
    for n in range(8):
        job.run(piled_up(n + 5), reason=n)
    api = client_for(member_of("Support"))
    readers = [
        lambda: [e["inputs"] for e in api.get(f"tickets/{pk}/passes/").json()["results"]],
        lambda: [msgspec.json.decode(e.inputs) for e in timeline(job.ticket, None)[0] if e.row],
        lambda: [msgspec.to_builtins(e.case.inputs) for e in cases.passes(WORKING, None, None, 9)],
    ]
    pk = job.ticket.pk
    for read in readers:
        with CaptureQueriesContext(connection) as queries:
            assert read() == msgspec.to_builtins([*job.read.values()][::-1])
        assert sum("snapshot" in each["sql"] for each in queries) == 1
    assert Pass.objects.latest("pk").inputs == job.read[max(job.read)]


def test_prune_keeps_the_series_that_passes_need_and_no_other(job, clock):
    for n in range(16):
        job.run(piled_up(5) | {"memory": {"count": n}}, reason=n)
        clock.advance(days=1)
    first = Snapshot.objects.earliest("pk").pk
    doomed = Pass.objects.get(pk=first)
    list(prune(timedelta(days=3), timedelta(days=3), dry_run=True))
    assert Snapshot.objects.count() == 15
    list(prune(timedelta(days=3), timedelta(days=3), dry_run=False))
    assert job.is_exact() and Pass.objects.count() == 3 < Snapshot.objects.count() < 9
    assert with_inputs([doomed]) == []
    Pass.objects.all().delete()
    list(prune(timedelta(days=3), timedelta(days=3), dry_run=False))
    assert not Snapshot.objects.exists()


@on_postgres
def test_prune_spares_a_series_that_a_report_is_building_on(job, clock):
    for n in range(3):
        job.run(unchanged(n), reason=n)
    clock.advance(days=9)
    building_on = sorted(job.read)[1]
    with transaction.atomic():
        Earlier([building_on])
        together(lambda: list(prune(timedelta(days=1), timedelta(days=1), dry_run=False)))
    assert min(Pass.objects.values_list("pk", flat=True)) == building_on and job.is_exact()


def test_a_pass_does_not_build_on_a_series_that_prune_has_begun_to_delete(job):
    for n in range(3):
        job.run(unchanged(n), reason=n)
    Snapshot.objects.filter(parent=None).delete()
    job.run(unchanged(3), reason=3)
    assert Pass.objects.latest("pk").inputs == job.read[max(job.read)]


def test_edits_make_any_text_of_any_other():
    random = Random(1)
    words = ["", ",", " ", "\\n", "é", "😀", "0,", '"a long word that is copied",', *"abcdefgh"]
    for _ in range(2000):
        old = random.choices(words, k=random.randrange(60))
        new = list(old)
        for _ in range(random.randrange(4)):
            at = random.randrange(len(new) + 1)
            new[at : at + random.randrange(9)] = random.choices(words, k=random.randrange(9))
        old, new = "".join(old).encode(), "".join(new).encode()
        assert edited(old, edits_between(old, new)) == new
