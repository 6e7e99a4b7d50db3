from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from tests.support.databases import on_postgres, on_sqlite
from tests.support.leases import together
from tests.support.people import ADA, BOB, fresh, tables_with
from tickets import TicketError
from tickets.deliveries import deliver
from tickets.diagnosis import diagnose
from tickets.engine import act, erase
from tickets.models import Delivery, Move, Ticket
from tickets.operations import pruning


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(pruning, "BATCH", 2)


def prune(*options):
    """How many tickets were pruned, and how many held back."""
    out = StringIO()
    call_command("prune", "--finished-days=10", *options, "--skip-checks", stdout=out)
    return tuple(int(line.rpartition(" ")[2]) for line in out.getvalue().splitlines()[-2:])


def test_old_tickets_lose_their_data_once_and_keep_their_outline(claims, clock):
    old = claims.whole_life(ADA)
    clock.advance(days=5)
    claims.whole_life(BOB)
    clock.advance(days=6)
    assert prune() == (0, 3)
    for dead in Delivery.objects.all():
        act(dead.ticket, "discard", by="test")
    moves, others = list(Move.objects.order_by("pk").values("target", "at")), tables_with(BOB)

    assert prune("--dry-run") == (3, 0)
    assert tables_with(ADA) == others
    assert prune() == (3, 0)
    assert (tables_with(ADA), tables_with(BOB)) == ({"tickets_ticket"}, others)
    assert fresh(old).key == ADA
    assert ADA not in str([row | {"key": ""} for row in Ticket.objects.values()])
    assert list(Move.objects.order_by("pk").values("target", "at")) == moves
    assert fresh(old).outcome == "paid"
    assert "It was pruned" in str(diagnose(old.pk).evidence)
    with pytest.raises(TicketError, match="already"):
        claims.new(ADA)
    assert prune() == (0, 0)
    erase(old, by="Grace")
    assert "erased by Grace" in str(diagnose(old.pk).evidence)
    assert tables_with(ADA) == set()
    erase(old, by="Grace")
    with pytest.raises(TicketError, match="already"):
        claims.new(ADA)


@on_sqlite
@pytest.mark.parametrize("which", range(4), ids=["root", "child", "grandchild", "sibling"])
def test_any_open_relative_holds_back_the_family(claims, clock, which):
    family = [root := claims.new(), child := claims.child_of(root), claims.child_of(child)]
    family.append(claims.child_of(root, BOB))
    last = family.pop(which)
    claims.finish(*family)
    act(last, "rest", by="test")
    clock.advance(days=11)
    assert prune() == (0, 3)
    claims.finish(last)
    assert prune() == (3, 0)
    assert fresh(last).erased_at is None


@on_postgres
def test_a_locked_ticket_or_delivery_is_left_for_next_time(claims, clock):
    locked, sender, free = (claims.new(name) for name in "abc")
    claims.finish(locked, sender, free)
    act(delivery := deliver(sender, "hello", to=ADA, pin="1"), "discard", by="test")
    clock.advance(days=11)

    with transaction.atomic():
        list(Ticket.objects.filter(pk__in=[locked.pk, delivery.pk]).select_for_update())
        assert together(prune)[0] == (1, 2)
    assert prune() == (2, 0)


@on_sqlite
def test_the_work_is_found_in_the_unpruned_part_of_an_index(claims, clock):
    claims.finish(*(claims.new(name) for name in "abcde"))
    clock.advance(days=11)
    with CaptureQueriesContext(connection) as queries:
        assert prune() == (5, 0)
    walks = [each["sql"] for each in queries if '"finished_at" <' in each["sql"]]
    assert len(walks) > 2
    with connection.cursor() as cursor:
        for sql in walks:
            [(*_, plan)] = cursor.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()
            assert "ticket_finished_kept (erased_at=?" in plan
