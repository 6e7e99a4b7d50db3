"""Slips in shipping's handlers that show only after a waiting ticket's next pass."""

import json

import pytest

from codegen.canonical import blocks_in
from tests.support.databases import on_sqlite
from tests.support.replay import replay_command
from tickets.models import Pass, Version

pytestmark = on_sqlite


@pytest.fixture
def replay(tmp_path):
    return replay_command(tmp_path)


def waiting_in(status, sale, usher, state):
    sale.place(state)
    sale.reach(status)
    usher.run(f"shipping:{status}")
    assert sale.status == status


def edited(status, field, old, new):
    workspace = json.loads(Version.objects.active().get(queue=f"shipping:{status}").workspace)
    every = (each.get("fields", {}) for each in blocks_in(workspace["blocks"]))
    (fields,) = (each for each in every if each.get(field) == old)
    fields[field] = new
    return json.dumps(workspace)


def later(found):
    assert all(each["later"] and each["source"] == "waiting" for each in found["changes"])
    return [each["summary"] for each in found["changes"]]


def test_an_unpaid_order_would_be_taken_for_paid(sale, usher, replay):
    waiting_in("AWAITING_PAYMENT", sale, usher, "received")
    calls, passes = sale.calls, Pass.objects.count()
    found = replay(edited("AWAITING_PAYMENT", "TEXT", "paid", "received"), "--json")
    assert (replay.status, found["not_reached"], found["cut_short"]) == (3, [], False)
    unpaid, paid = later(found)
    assert unpaid.startswith("1 ticket that would have been deferred would now be moved to PAID")
    assert 'As last recorded: look-up succeeds and look-up.state is "received".' in unpaid
    assert "moved to PAID would now be moved to CLOSED" in paid
    assert 'Supposed: look-up.state is "paid"' in paid
    assert "as far as their next move" in found["notes"][-1]
    assert (sale.calls, Pass.objects.count(), sale.status) == (calls, passes, "AWAITING_PAYMENT")


@pytest.mark.parametrize("reminders", [1, 2, 4])
def test_another_number_of_reminders_shows_in_its_round(sale, usher, replay, reminders):
    waiting_in("AWAITING_PAYMENT", sale, usher, "received")
    (summary,) = later(replay(edited("AWAITING_PAYMENT", "NUM", 3, reminders), "--json"))[:1]
    assert ("would now be moved to OVERDUE" in summary) == (reminders < 3)
    assert ("moved to OVERDUE would now be deferred" in summary) == (reminders > 3)


def test_a_kept_answer_serves_when_the_passes_are_pruned(sale, usher, replay):
    waiting_in("AWAITING_PAYMENT", sale, usher, "received")
    usher.skip(days=1)
    Pass.objects.all().delete()
    found = replay(edited("AWAITING_PAYMENT", "NUM", 3, 2), "--json")
    assert 'As last recorded: look-up succeeds and look-up.state is "received".' in later(found)[0]


def test_the_carriers_event_is_supposed_to_arrive(sale, usher, replay):
    waiting_in("IN_TRANSIT", sale, usher, "paid")
    said = replay(edited("IN_TRANSIT", "OP", "EQ", "NEQ"))
    assert replay.status == 3
    assert "moved to LATE would now be moved to DELIVERED" in said
    assert "moved to DELIVERED would now be moved to LATE" in said
    assert 'Supposed: carrier-update arrives, carrier-update.state is "delivered"' in said


def test_a_branch_that_no_ticket_takes_is_not_tested(sale, usher, replay):
    waiting_in("IN_TRANSIT", sale, usher, "paid")
    draft = edited("IN_TRANSIT", "REASON", "notify", "tell")
    said = replay(draft)
    assert replay.status == 0
    assert "for these. 1 changed block was not reached, and so not tested." in said
    assert 'ticket.reason("tell")' in said
    replay(draft, "--require-reached")
    assert replay.status == 4


def test_a_longer_wait_is_told_with_both_times(sale, usher, replay):
    waiting_in("AWAITING_PAYMENT", sale, usher, "received")
    wait = "SHIPPING_PAYMENT_WAIT_SECONDS"
    said = replay(edited("AWAITING_PAYMENT", "NAME", wait, "SHIPPING_REMIND_RETRY_SECONDS"))
    assert "is due after 1 day in the active version, and after 5 seconds in the draft." in said
    assert "would now be moved to OVERDUE sooner" in said
