from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from handlers.record import Record
from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import Lease, together
from tests.support.orders import DECLINED_QUEUE, RETURN, do, passes_of
from tickets.diagnosis import diagnose
from tickets.models import Incident, Move, Pass, Tally
from tickets.operations import pruning


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(pruning, "BATCH", 3)


def prune(*options):
    call_command("prune", *options, "--skip-checks", stdout=(out := StringIO()))
    return out.getvalue()


def reasons(order):
    return [row.record.reason for row in passes_of(order)]


@pytest.fixture
def make_passes(clock, handler_api):
    """One pass for each reason, on every declined order. A reason in capitals is an error."""

    def make_passes(reasons):
        for reason in reasons:
            ending = "processing_error" if reason.isupper() else "deferred"
            due_at = clock.now + timedelta(seconds=5)
            Lease(handler_api).report(Record(ending, reason, due_at=due_at, error_code="broken"))
            clock.advance(seconds=5)

    return make_passes


def test_old_passes_go_errors_later_and_history_never(clock, shop, make_passes):
    waiting, closed = shop.declined(), shop.declined()
    make_passes("aBcdefg")
    do(closed, "close-declined")
    moves = list(Move.objects.values())

    clock.advance(days=29)
    assert "Deleted passes: 0" in prune()
    clock.advance(days=2)
    why = diagnose(waiting.ticket_id)
    promised = prune("--dry-run")
    assert "Would delete passes: 11" in promised
    assert Pass.objects.count() == 14
    assert prune() == promised.replace("Would delete", "Deleted")
    assert (reasons(waiting), reasons(closed)) == (["B", "g"], ["B"])
    assert not Tally.objects.exists()

    clock.advance(days=60)
    prune()
    assert (reasons(waiting), reasons(closed)) == (["g"], [])
    assert list(Move.objects.values()) == moves
    clock.advance(days=-60)
    assert diagnose(waiting.ticket_id) == why


@on_sqlite
def test_an_incident_keeps_its_evidence_until_it_closes(clock, shop, make_passes):
    order = shop.declined()
    make_passes("aBCD")
    clock.advance(days=100)
    prune()
    assert reasons(order) == list("aBCD")
    assert Incident.objects.get().closed_at is None

    make_passes("e")
    prune()
    assert reasons(order) == ["e"]
    assert Incident.objects.get().closed_at
    clock.advance(days=91)
    assert "closed incidents: 1" in prune()
    assert not Incident.objects.exists()


@on_sqlite
def test_a_late_report_does_not_displace_the_pass_that_the_diagnosis_reads(
    clock, shop, handler_api, make_passes
):
    order = shop.declined()
    lost = Lease(handler_api)
    clock.advance(minutes=5)
    assert not Lease(handler_api).ids  # This claim notes the loss.
    make_passes("ab")
    lost.defer(5, reason="late")
    clock.advance(days=31)
    why = diagnose(order.ticket_id)
    prune()
    assert reasons(order) == ["b", "late"]
    assert diagnose(order.ticket_id) == why


@on_sqlite
def test_young_folds_and_live_logins_stay(clock, shop, make_passes):
    order = shop.declined()
    make_passes("a")
    clock.advance(days=40)
    make_passes("ab")
    for name, hours in (("gone", -1), ("live", 1)):
        Session.objects.create(session_key=name, expire_date=clock.now + timedelta(hours=hours))
    prune()
    assert reasons(order) == ["a", "b"]
    assert Tally.objects.filter(queue=DECLINED_QUEUE).count() == 1
    assert Session.objects.get().pk == "live"


@on_postgres
def test_it_waits_for_no_workers_lock(clock, shop, make_passes):
    order = shop.declined()
    make_passes("abc")
    clock.advance(days=31)

    with transaction.atomic():
        do(order, RETURN)
        Pass.objects.select_for_update().get(pk=passes_of(order)[0].pk)
        assert "Deleted passes: 1" in together(prune)[0]
    assert reasons(order) == ["a", "c"]


@on_sqlite
def test_each_delete_is_a_small_batch(clock, shop, make_passes):
    shop.declined()
    make_passes("abcdefghij")
    clock.advance(days=31)
    with CaptureQueriesContext(connection) as queries:
        prune()
    deletes = [q["sql"] for q in queries if q["sql"].startswith('DELETE FROM "tickets_pass"')]
    assert [sql.count(",") + 1 for sql in deletes] == [2, 3, 3, 1]


@pytest.mark.parametrize(
    "options", ["--days=-1", "--days=nan", "--days=1e99", "--days=30d", "--days=9 --error-days=8"]
)
def test_a_wrong_period_is_refused(options):
    with pytest.raises(CommandError, match="days"):
        prune(*options.split())
