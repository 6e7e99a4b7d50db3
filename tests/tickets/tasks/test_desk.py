"""What support is told of tasks. Lists, the dashboard and the diagnosis must agree."""

import pytest
from django.contrib.auth.models import Group, User
from django.db import connection
from django.db.models import Q
from django.test.utils import CaptureQueriesContext

from tests.codegen.build import handler
from tests.support.databases import on_sqlite
from tests.support.publishing import publish
from tests.support.purchases import DECIDE, person
from tests.support.task_blocks import WAIT, escalate, remind
from tickets import engine, rules
from tickets.desk.timeline import timeline
from tickets.diagnosis import Codes, dashboard, diagnose
from tickets.engine.tasks.stranded import stranded
from tickets.models import Step, Ticket
from tickets.operations.doctor import queues
from tickets.testing.kit import Kit

TICKETS = "/admin/tickets/ticket/"


def told(purchases, ticket, *phrases, nobody):
    why = diagnose(ticket.pk)
    for phrase in phrases:
        assert phrase in f"{why.summary} {why.next_step}"
    assert why.nobody_can_act == nobody
    assert (ticket.pk in stranded(purchases.type, why.status)) == nobody
    assert Ticket.objects.filter(Codes().having(why.code), pk=ticket.pk).exists()
    return why


@pytest.fixture
def support(purchases, client):
    user = person("support", "Support", permissions=())
    User.objects.filter(pk=user.pk).update(is_staff=True)
    client.force_login(user)
    return client


def listed(client, waits_for):
    page = client.get(TICKETS, {"waits_for": waits_for})
    return [row.pk for row in page.context["cl"].result_list]


@on_sqlite
def test_each_cause_of_an_assigned_task_that_nobody_can_do(purchases, clock):
    ticket = purchases.new()
    why = told(purchases, ticket, "waited for manager since", "It is due at", nobody=False)
    assert (why.code, why.needs_attention) == ("waiting_for_person", False)
    clock.advance(days=3)
    assert told(purchases, ticket, "It is overdue", nobody=False).needs_attention
    purchases.manager.user_permissions.clear()
    told(purchases, ticket, f"lacks the permission {DECIDE}", "reassign it to buyer", nobody=True)
    User.objects.filter(username="manager").update(is_active=False)
    told(purchases, ticket, "manager, is deactivated", nobody=True)
    told(purchases, purchases.new(manager=None), "assigned to nobody", nobody=True)


@on_sqlite
def test_each_cause_of_an_offered_task_that_nobody_can_do(purchases):
    ticket, finance = purchases.new(status="APPROVED"), Group.objects.get(name="Finance")
    told(purchases, ticket, "the group Finance", "clerk, colleague or manager", nobody=False)
    engine.claim(ticket, by=purchases.clerk)
    finance.user_set.remove(purchases.clerk)
    told(purchases, ticket, "clerk, has left Finance", "colleague or manager", nobody=False)
    finance.user_set.set([purchases.buyer])
    told(purchases, ticket, "only member of Finance, buyer, is ruled out", "“create”", nobody=True)
    Step.objects.all().delete()  # Then only history knows who made it.
    told(purchases, ticket, "buyer, is ruled out", nobody=True)
    finance.user_set.clear()
    told(purchases, ticket, "Finance has no active member", nobody=True)
    finance.delete()
    told(purchases, ticket, "There is no group Finance", nobody=True)


@pytest.mark.parametrize(
    ("rule", "without_manager"),
    [
        (rules.Person("manager"), True),
        (rules.Person("manager") & rules.Where(lambda user: Q(amount=100), "anyone"), True),
        (~rules.Made("create"), False),
        (None, False),
    ],
)
def test_rules_that_ask_for_no_assignment(purchases, rule, without_manager):
    purchases.type.move(
        "wave", source="ASKED", target="SIGNED", permission="auth.add_group", only=rule
    )
    boss = person("boss", permissions=["auth.add_group"])
    told(purchases, purchases.new(manager=boss), "up to boss", nobody=False)
    said = "Nobody is the manager" if without_manager else "waited for boss"
    ticket = purchases.new(manager=None)
    told(purchases, ticket, said, nobody=without_manager)
    boss.user_permissions.clear()
    told(purchases, ticket, nobody=True)


def test_an_escalation_is_promised_only_while_the_handler_runs(purchases, clock):
    publish(handler(remind(2, ""), escalate(4, "Finance"), WAIT, queue="purchase:ASKED"), "asked")
    kit, ticket = Kit(clock), purchases.new(manager=None)
    kit.run()
    why = told(
        purchases,
        ticket,
        "escalates to the group Finance at",
        "wait for the escalation",
        nobody=True,
    )
    assert why.code == "waiting_for_person"
    Ticket.objects.update(paused=True)
    why = told(purchases, ticket, "was paused", "only if its handler runs", nobody=True)
    assert (why.code, "wait for the escalation" in why.next_step) == ("paused", False)
    Ticket.objects.update(paused=False)
    kit.skip(days=5)
    told(purchases, ticket, "It was escalated at", "the group Finance", nobody=False)
    engine.claim(ticket, by=purchases.clerk)
    engine.hand_over(purchases.clerk, purchases.colleague, by=purchases.lead)
    engine.release(ticket, by=purchases.colleague)
    entries = [each for each in reversed(timeline(ticket, None)[0]) if "note" in each.kind]
    assert [each.title for each in entries] == [
        "Task opened",
        "Task: No reminder could be sent",
        "Task: Escalated to Finance",
        "Task: Claimed",
        "Task: Assigned to colleague",
        "Task: Released",
    ]
    assert entries[-2].lines == ["Until then it was assigned to clerk."]


def test_support_finds_such_tasks_without_opening_each(purchases, support):
    fine, lost = purchases.new(), purchases.new(manager=None)
    offered = purchases.new(status="APPROVED")
    assert listed(support, "nobody") == [lost.pk]
    assert listed(support, "user:manager") == [fine.pk]
    assert listed(support, "group:Finance") == [offered.pk]
    assert listed(support, "overdue") == listed(support, "user:unknown") == []
    assert support.get(TICKETS).text.count('usher-badge stranded">Nobody can act') == 1
    page = support.get(f"{TICKETS}{lost.pk}/change/").text
    assert 'usher-badge stranded">Nobody can act' in page
    assert f'href="/inbox/{lost.pk}/reassign/"' in page
    [(queue, count)] = dashboard.figures()["stranded"]
    assert (queue.name, count) == ("purchase:ASKED", "1")
    [finding] = queues.tasks()
    assert "purchase:ASKED has 1 task" in finding.text


def test_types_without_tasks_ask_nothing_about_them(support, shop):
    order = shop.assigned()
    with CaptureQueriesContext(connection) as queries:
        assert support.get(TICKETS, {"type": order.ticket.type}).status_code == 200
        for url in ("/admin/orders/order/", f"/admin/orders/order/{order.pk}/change/", "/admin/"):
            assert support.get(url).status_code == 200
    assert not [each for each in queries if '"tickets_task"' in each["sql"]]
