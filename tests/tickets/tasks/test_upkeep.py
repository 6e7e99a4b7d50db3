"""Every way in which a ticket comes to be in a task's status, or out of it."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection

from tests.support.databases import on_postgres, on_sqlite
from tests.support.own_types import install_own_types
from tests.support.purchases import DECIDE, Purchase
from tickets import Field, Status, TicketError, TicketType, rules
from tickets.declaring.types import declarations
from tickets.engine import act, adopt, claim, create, create_many, erase, rehearsal
from tickets.engine.actors import Actor
from tickets.engine.admission import Request
from tickets.engine.tasks import upkeep
from tickets.models import Offer, Step, Task, Ticket
from tickets.operations import install


def redeclare(purchases, status, **options):
    purchases.type.tasks[status] = replace(purchases.type.tasks[status], **options)


def move_as_an_old_process(ticket, status):
    Ticket.objects.filter(pk=ticket.pk).update(status=status, stay=ticket.stay + 1)


def test_migrate_follows_the_declarations(purchases, usher, clock, monkeypatch):
    monkeypatch.setattr(upkeep, "CHUNK", 2)
    declared = purchases.type.tasks.pop("ASKED")
    tickets, due_at = [purchases.new() for _ in range(3)], clock.now + timedelta(days=2)
    clock.advance(days=1)
    purchases.type.tasks["ASKED"] = declared
    said = []
    for _ in range(2):
        install.prepare(said.append)
    assert said == ["Opened tasks for the waiting tickets of purchase: 3."]
    assert [usher.task(each) for each in tickets] == [(purchases.manager, [], due_at)] * 3
    assert usher.inbox(purchases.manager) == tickets

    del purchases.type.tasks["ASKED"]
    usher.run()
    assert Task.objects.count() == 3  # A process of the version before must not end them.
    install_own_types()
    assert not Task.objects.exists()


def test_reconciliation_mends_what_an_old_process_or_a_deletion_left(purchases, usher):
    moved, ended, orphan, untouched = (purchases.new() for _ in range(4))
    move_as_an_old_process(moved, "APPROVED")
    move_as_an_old_process(ended, "SIGNED")
    Purchase.objects.filter(ticket=orphan).delete()
    assert usher.able(orphan) == []
    usher.run()
    assert usher.task(moved) == (None, ["Finance"], None)
    assert set(Task.objects.values_list("pk", flat=True)) == {moved.pk, untouched.pk}


@on_sqlite
def test_a_task_outlasts_the_renaming_of_its_status_and_of_a_step(purchases, usher):
    ticket = purchases.new()
    act(ticket, "approve", by=purchases.manager)
    claim(ticket, by=purchases.clerk)
    declarations.remove("purchase")
    statuses = [Status("ASKED"), Status("AGREED", was=["APPROVED"]), Status("SIGNED", final=True)]
    renamed = TicketType("purchase", statuses=statuses, subjects=Purchase.objects.all())
    renamed.task("AGREED", offer="Finance")
    renamed.move("agree", source="ASKED", target="AGREED", permission=DECIDE, was=["approve"])
    only = rules.Offered() & ~rules.Made("agree")
    renamed.move("sign", source="AGREED", target="SIGNED", permission=DECIDE, only=only)
    install_own_types()
    assert usher.able(ticket) == [purchases.clerk]
    purchases.clerk.delete()
    assert usher.able(ticket) == [purchases.buyer, purchases.colleague]


@on_sqlite
def test_each_way_into_the_status_opens_a_new_task(database, own_types, usher):
    statuses = [Status("OPEN"), Status("FAILED", resting=True)]
    chore = TicketType("chore", statuses=statuses, inputs=[Field("team")], children=["chore"])
    chore.task("OPEN", offer=lambda inputs: inputs.team)
    chore.move("again", source="OPEN", target="OPEN", permission=DECIDE)
    chore.move("fail", source="OPEN", target="FAILED")
    chore.reopen("retry", source="FAILED", permission=DECIDE)
    chore.action("split", source="OPEN")(lambda _, call: call.spawn(chore, "part", team="C"))
    install_own_types()
    first, second = create_many(chore, inputs=[{"team": "A"}, {"team": "B"}], by="test")
    act(first, "split", by="test")
    child = Ticket.objects.get(parent=first)
    assert [usher.task(each).groups for each in (first, second, child)] == [["A"], ["B"], ["C"]]

    boss = User.objects.create_superuser("boss")
    boss.groups.create(name="B")
    claim(second, by=boss)
    act(second, "again", by=boss)
    assert usher.task(second) == (None, ["B"], None)
    act(second, "fail", by="test")
    assert usher.task(second) is None
    act(second, "retry", by=boss)
    assert usher.task(second).groups == ["B"]

    act(second, "fail", by="test")
    erase(second, by="test")
    assert not (Step.objects.exists() or Offer.objects.filter(group="B").exists())
    assert usher.task(create(chore, inputs={"team": "D"}, by="test")).groups == ["D"]


def fails_in_the_database(row):
    if row.item == "bad":
        connection.cursor().execute("SELECT no_such_column FROM auth_user")
    return row.manager


@on_postgres
def test_a_failing_function_harms_only_its_own_ticket(purchases, usher):
    redeclare(purchases, "ASKED", assign=fails_in_the_database)
    message = "assign= of the task ASKED failed with ProgrammingError"
    with pytest.raises(TicketError, match=message):
        purchases.new(item="bad")
    assert not Ticket.objects.exists()

    ticket = purchases.new()
    redeclare(purchases, "APPROVED", offer=lambda row: [7])
    with pytest.raises(TicketError, match="offer= of the task APPROVED gave what it may not"):
        act(ticket, "approve", by=purchases.manager)
    assert usher.task(ticket).assignee == purchases.manager

    # Rows that are in the status already get a task all the same.
    Task.objects.all().delete()
    other = purchases.new()
    Purchase.objects.filter(ticket=ticket).update(item="bad")
    Task.objects.all().delete()
    install_own_types()
    assert (usher.task(ticket).assignee, usher.task(other).assignee) == (None, purchases.manager)
    assert message in ticket.notes.latest("pk").arguments["problem"]


@on_sqlite
def test_an_adopted_row_is_due_from_when_it_entered(purchases, usher, clock):
    rows = [Purchase.objects.create(manager=each) for each in (purchases.manager, None)]
    redeclare(purchases, "ASKED", offer=lambda row: row.manager.username)
    entered_at = clock.now - timedelta(days=2)
    options = {"entered_at": entered_at, "paused": True, "progress": None}
    adopt(purchases.type, Purchase.objects.all(), by="import", **options)
    good, bad = (Purchase.objects.get(pk=each.pk) for each in rows)
    assert usher.task(good) == (purchases.manager, ["manager"], clock.now)
    assert usher.task(bad) == (None, [], clock.now)
    assert act(good.ticket, "approve", by=purchases.manager) == "APPROVED"


@on_sqlite
def test_a_rehearsal_obeys_rules_and_leaves_the_task(purchases, usher):
    ticket = purchases.new()

    def outcome(user):
        request = Request(ticket.pk, "approve")
        return rehearsal.run(ticket.pk, lambda it: it.perform(request, Actor.of(user)))

    assert outcome(purchases.clerk).code == "not_allowed"
    assert outcome(purchases.manager).status == "APPROVED"
    assert usher.task(ticket).assignee == purchases.manager
    assert not Step.objects.filter(action="approve").exists()


def test_an_assignee_who_cannot_act_does_not_block_the_group(purchases, usher, clock, monkeypatch):
    monkeypatch.setattr(upkeep, "ASKING_SECONDS", 60)
    redeclare(purchases, "APPROVED", assign=lambda row: purchases.outsider)
    taken, released = purchases.new(), purchases.new()
    for ticket in (taken, released):
        act(ticket, "approve", by=purchases.manager)
    purchases.outsider.user_permissions.clear()
    claim(taken, by=purchases.clerk)

    others = User.objects.filter(username__in=["clerk", "colleague"])
    others.update(is_active=False)
    usher.run()
    assert usher.task(released).assignee == purchases.outsider  # Nobody would do better.
    others.update(is_active=True)
    clock.advance(minutes=1)
    usher.run()
    assert usher.task(taken).assignee == purchases.clerk
    assert usher.inbox(purchases.colleague) == [released]
