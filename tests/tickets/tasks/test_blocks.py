"""The blocks for tasks, on the real engine."""

from dataclasses import replace
from datetime import timedelta

import msgspec
import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import F, Q

from handlers.record import Effects, TaskChange
from handlers.wire import REFERENCES_GUARD, guarded
from tests.codegen.build import compare, handler, if_, join
from tests.codegen.long import entered_plus, once, remember, wait_until
from tests.support.databases import on_postgres, on_sqlite
from tests.support.own_types import install_own_types
from tests.support.publishing import publish
from tests.support.purchases import DECIDE, person, task_of
from tests.support.task_blocks import (
    DAY,
    LINK,
    WAIT,
    assign,
    assignee,
    escalate,
    made_by,
    offer,
    remind,
    set_due,
)
from tickets import Status, TicketType, engine, rules
from tickets.declaring import registry
from tickets.engine import claims, contexts, effects
from tickets.models import Task, Ticket
from tickets.simulation import forecast
from tickets.testing.kit import Kit


@pytest.fixture
def kit(purchases, clock, settings):
    settings.USHER_PUBLIC_URL = "https://usher.example.org/"
    for user in User.objects.all():
        User.objects.filter(pk=user.pk).update(email=f"{user.username}@example.org")
    return Kit(clock)


def draw(*statements, status="APPROVED"):
    publish(handler(*statements, WAIT, queue=f"purchase:{status}"), status.lower())


def mailed(kit):
    return [(each.message, each.data["to"].partition("@")[0]) for each in kit.sent]


def notes(ticket):
    return list(
        ticket.notes.filter(actor="handler").order_by("pk").values_list("action", "arguments")
    )


def test_a_task_is_reminded_once_and_then_escalated(purchases, kit):
    draw(set_due(3), remind(2, "Please look."), escalate(4, "Finance"), status="ASKED")
    ticket, start = purchases.new(), kit.clock.now
    kit.run()
    assert kit.ticket(ticket).due_at == start + timedelta(days=2)
    task = task_of(ticket)
    assert (task.due_at - start, task.escalates_at - start) == (timedelta(3), timedelta(4))

    kit.skip(days=2)
    [letter] = kit.sent
    assert letter.data == {
        "to": "manager@example.org",
        "subject": "Reminder: Desk",
        "body": "This task is still waiting for you: Desk\n\nPlease look.\n\n"
        f"Due: 2030-01-10 09:00 UTC\n\nhttps://usher.example.org/inbox/{ticket.pk}/",
    }
    engine.assign(ticket, purchases.outsider, by="test")
    kit.skip(days=30)
    finance = ["buyer", "clerk", "colleague", "manager"]
    assert mailed(kit)[1:] == [("task-escalation", name) for name in finance]
    task = task_of(ticket)
    assert (task.assignee, task.escalates_at) == (None, None)
    assert task.escalated_at == start + timedelta(days=4)
    assert notes(ticket)[1:] == [
        ("task reminded", {"mailed": ["manager"]}),
        ("task escalated", {"from": "outsider", "groups": ["Finance"], "mailed": finance}),
    ]

    engine.claim(ticket, by=purchases.clerk)
    kit.skip(days=30)
    assert (task_of(ticket).assignee, kit.ticket(ticket).due_at) == (purchases.clerk, None)


@on_sqlite
def test_later_passes_do_not_undo_what_people_have_done(purchases, kit):
    draw(offer("Board"), assign("clerk"), set_due(1))
    ticket = purchases.new("APPROVED")
    kit.run()
    assert task_of(ticket).assignee == purchases.clerk
    engine.assign(ticket, purchases.colleague, by=purchases.clerk)
    engine.offer(ticket, "Finance", by="test")
    engine.set_due(ticket, None, by="test")
    revision = task_of(ticket).revision
    kit.run()
    assert (task_of(ticket).revision, len(notes(ticket))) == (revision, 3)


def test_a_reminder_with_no_assignee_goes_to_the_members_who_can_act(purchases, kit):
    draw(remind(1))
    person("unentitled", "Finance", permissions=())
    User.objects.filter(username="colleague").update(is_active=False)
    User.objects.filter(username="manager").update(email="")
    ticket = purchases.new("APPROVED")
    kit.skip(days=5)
    assert mailed(kit) == [("task-reminder", "clerk")]
    assert notes(ticket) == [("task reminded", {"mailed": ["clerk"], "no_address": ["manager"]})]


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("ghost", "There is no user ghost."),
        ("colleague", "colleague is deactivated."),
        (
            "buyer",
            "buyer could not act on this task: buyer is ruled out, as “Sign” is not for someone"
            " who made the step “create” or “approve”.",
        ),
        (assignee(), "The block named nobody."),
    ],
)
@on_sqlite
def test_naming_someone_who_cannot_act_is_noted_and_stops_no_timer(purchases, kit, name, why):
    draw(assign(name), escalate(1, person="clerk"))
    User.objects.filter(username="colleague").update(is_active=False)
    ticket = purchases.new("APPROVED")
    kit.skip(days=1)
    assert notes(ticket)[0] == ("task not assigned", {"why": why})
    assert task_of(ticket).assignee == purchases.clerk


@on_sqlite
def test_an_escalation_falls_back_on_its_group_and_never_goes_to_nobody(purchases, kit):
    draw(escalate(1, "Nobody", "ghost"), status="ASKED")
    draw(escalate(1, "Board", "ghost"))
    person("chair", "Board")
    kept, passed_on = purchases.new(), purchases.new("APPROVED")
    kit.skip(days=1)
    why = "There is no user ghost. Nobody in Nobody could act on this task."
    assert notes(kept) == [("task not escalated", {"why": why})]
    assert (task_of(kept).assignee, task_of(kept).escalated_at) == (purchases.manager, None)
    assert [each.group for each in task_of(passed_on).offers.all()] == ["Board"]


@on_sqlite
def test_a_version_without_the_block_plans_no_escalation(purchases, kit):
    draw(escalate(4, "Board"))
    ticket = purchases.new("APPROVED")
    kit.run()
    assert task_of(ticket).escalates_at
    draw()
    kit.run()
    assert task_of(ticket).escalates_at is None


@on_sqlite
def test_blocks_read_the_people_and_the_assignee_that_a_block_above_chose(purchases, kit):
    read = join(made_by("create"), " ", made_by("approve", "mail address"), " ", LINK)
    draw(assign("clerk"), once("read", remember("read", join(assignee(), " ", read))))
    ticket = purchases.new()
    engine.act(ticket, "approve", by=purchases.manager)
    kit.skip(seconds=2)
    link = f"https://usher.example.org/inbox/{ticket.pk}/"
    assert kit.ticket(ticket).memory == {"read": f"clerk buyer manager@example.org {link}"}


def test_a_pass_that_read_nobody_does_not_overwrite_a_claim(purchases, kit, monkeypatch):
    draw(if_(compare(assignee(), "EQ", ""), (assign("clerk"),)))
    ticket, read = purchases.new("APPROVED"), contexts.read

    def read_and_lose_the_race(*arguments):
        found = read(*arguments)
        engine.claim(ticket, by=purchases.colleague)
        return found

    monkeypatch.setattr(contexts, "read", read_and_lose_the_race)
    kit.run()
    assert task_of(ticket).assignee == purchases.colleague
    assert [each.ending for each in ticket.passes.order_by("pk")] == ["stale", "waiting"]


@on_sqlite
def test_a_key_changes_a_task_only_if_its_handler_has_such_a_block(purchases, kit, monkeypatch):
    draw(remember("n", 1))
    ticket, commit = purchases.new("APPROVED"), effects.commit
    forged = Effects(task=[TaskChange("assign", person="clerk")])
    monkeypatch.setattr(effects, "commit", lambda t, _, *a, **k: commit(t, forged, *a, **k))
    kit.run()
    assert ticket.passes.get().record.error_code == "forbidden_effect"
    assert task_of(ticket).assignee is None
    assert guarded(forged).deliveries == [REFERENCES_GUARD]


@on_sqlite
def test_contexts_are_read_in_bulk(purchases, django_assert_num_queries):
    for _ in range(5):
        purchases.new()
    tickets = list(Ticket.objects.all())
    with django_assert_num_queries(2):
        found = contexts.people(purchases.type, tickets)
    assert {each["assignee"]["name"] for each in found.values()} == {"manager"}


@on_sqlite
def test_a_type_without_tasks_pays_nothing(jobs, django_assert_num_queries):
    ticket = engine.create(registry.get("job"), by="test")
    with django_assert_num_queries(1):  # Its inbox.
        [context] = contexts.read(registry.get("job"), [ticket])
    assert "people" not in msgspec.json.decode(context)["ticket"]
    assert "tasks" not in msgspec.to_builtins(registry.get("job").describe())


@on_sqlite
def test_a_forecast_follows_the_blocks_and_leaves_nothing_behind(purchases, kit):
    purchases.type.forecast = True
    draw(assign("clerk"), remind(0), escalate(2, "Board"))
    ticket = purchases.new()
    kit.run()
    press = forecast.Press("approve", purchases.type.actions["approve"])
    found = forecast.forecast(ticket, press, by=purchases.manager)
    assert (found.status, found.known) == ("APPROVED", True)
    assert "It will wait for people until 2030-01-09" in found.summary
    assert (Ticket.objects.count(), notes(ticket)) == (1, [])


@on_sqlite
def test_tasks_are_claimed_in_small_batches(purchases, monkeypatch):
    monkeypatch.setattr(claims, "TASK_BATCH", 2)
    draw(remind(0))
    for _ in range(3):
        purchases.new("APPROVED")
    batch = claims.claim("purchase:APPROVED", 200)
    assert (len(batch.tickets), batch.more) == (2, True)


@on_sqlite
def test_a_reopened_ticket_has_its_new_task_offered_and_escalated_again(purchases, clock):
    chore = TicketType(
        "chore", statuses=[Status("OPEN", handled=True), Status("FAILED", resting=True)]
    )
    chore.task("OPEN")
    chore.move("fail", source="OPEN", target="FAILED", permission=DECIDE)
    chore.reopen("retry", source="FAILED", permission=DECIDE)
    install_own_types()
    blocks = offer("Finance"), assign("clerk"), escalate(2, person="manager"), WAIT
    publish(handler(*blocks, queue="chore:OPEN"), "chore")
    ticket, kit = engine.create(chore, by="test"), Kit(clock)
    for _ in range(2):
        kit.run()
        assert kit.task(ticket) == (purchases.clerk, ["Finance"], None)
        kit.skip(days=2)
        assert kit.task(ticket).assignee == purchases.manager
        engine.act(ticket, "fail", by="test")
        engine.act(ticket, "retry", by="test")


@on_sqlite
def test_a_task_that_is_opened_again_within_its_stay_is_assigned_again(purchases, kit):
    draw(assign("clerk"))
    ticket = purchases.new("APPROVED")
    kit.run()
    Task.objects.all().delete()
    kit.skip(minutes=1)
    assert task_of(ticket).assignee == purchases.clerk


def test_a_lapse_and_a_return_each_wake_the_handler_once(purchases, kit):
    draw(assign("clerk"), remember("who", assignee()))
    ticket = purchases.new("APPROVED")
    kit.skip(minutes=1)
    clerk = User.objects.filter(username="clerk")
    for change, who in (
        (lambda: clerk.update(is_active=False), ""),
        (lambda: clerk.update(is_active=True), "clerk"),
        (clerk.delete, ""),
    ):
        change()
        kit.skip(minutes=1)
        assert kit.ticket(ticket).memory == {"who": who}
        passes = list(ticket.passes.values_list("pk", "last_at"))
        kit.skip(minutes=1)
        assert list(ticket.passes.values_list("pk", "last_at")) == passes


@on_sqlite
def test_a_timer_that_is_done_is_not_repeated_when_its_time_moves_ahead(purchases, kit):
    draw(wait_until(entered_plus(DAY)), remind(1), escalate(1, person="clerk"))
    purchases.new("APPROVED")
    kit.skip(days=2)
    sent = mailed(kit)
    assert {message for message, _ in sent} == {"task-reminder", "task-escalation"}
    draw(wait_until(entered_plus(3 * DAY)), remind(4), escalate(4, person="clerk"))
    kit.skip(days=9)
    assert mailed(kit) == sent


def only_where(purchases, function):
    actions = purchases.type.actions
    actions["sign"] = replace(actions["sign"], rule=rules.Offered() & rules.Where(function, "some"))


@on_sqlite
def test_a_batch_of_reminders_asks_about_each_member_once(purchases, kit):
    asked = []
    only_where(purchases, lambda user: asked.append(user.username) or ~Q(manager=user))
    draw(remind(0))
    tickets = [purchases.new("APPROVED", manager=m) for m in (purchases.clerk, purchases.buyer)]
    kit.run()
    assert asked == ["buyer", "clerk", "colleague", "manager"]
    assert [notes(each)[0][1]["mailed"][0] for each in tickets] == ["buyer", "clerk"]


@on_postgres
@pytest.mark.parametrize("amounts", [(0, 5), (5, 0)])
def test_a_query_of_the_application_that_fails_stops_no_other_reminder(purchases, kit, amounts):
    only_where(purchases, lambda user: Q(amount__gte=1 / F("amount")))
    tasks = purchases.type.tasks
    tasks["APPROVED"] = replace(
        tasks["APPROVED"], title=lambda row: connection.cursor().execute("SELECT no_such_column")
    )
    draw(remind(0))
    made = {amount: purchases.new("APPROVED", amount=amount) for amount in amounts}
    good, bad = made[5], made[0]
    kit.run()
    assert [notes(each)[0][0] for each in (good, bad)] == ["task reminded", "task not reminded"]
