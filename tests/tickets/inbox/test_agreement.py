"""The inbox, the desk and the engine say the same of who can act, and it is true."""

from dataclasses import replace

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured

from tests.codegen.build import handler
from tests.support.databases import on_sqlite
from tests.support.publishing import publish
from tests.support.purchases import DECIDE, person, task_of
from tests.support.task_blocks import WAIT, escalate, remind
from tickets import Forbidden, TicketError, engine, rules
from tickets.declaring.checks import check_permissions
from tickets.desk.timeline import timeline
from tickets.diagnosis import diagnose
from tickets.engine.tasks.stranded import stranded
from tickets.testing.kit import Kit
from tickets.worklist import Worklist


@on_sqlite
def test_a_task_opens_for_its_group_if_its_assignee_is_ruled_out(purchases, usher):
    tasks = purchases.type.tasks
    tasks["APPROVED"] = replace(tasks["APPROVED"], assign=lambda row: row.manager)
    ticket = purchases.new()
    engine.act(ticket, "approve", by=purchases.manager)
    assert usher.task(ticket).assignee is None
    assert usher.inbox(purchases.clerk) == [ticket]
    lines = [line for entry in timeline(ticket, None)[0] for line in entry.lines]
    assert "It was not assigned to manager, who could not act on it." in lines
    assert task_of(purchases.new("APPROVED", manager=purchases.buyer)).assignee is None
    assert task_of(purchases.new("APPROVED")).assignee == purchases.manager


@on_sqlite
def test_a_task_that_a_claim_would_take_is_offered_for_claiming(purchases, visit):
    ticket, lead = purchases.new("APPROVED"), person("chief", "Finance", "Support")
    purchases.new("APPROVED")
    engine.claim(ticket, by=purchases.clerk)

    def claimable():
        return [each.may_claim for each in Worklist(lead).page("others").items]

    assert claimable() == [False, True]
    assert ">Claim<" not in visit(purchases.colleague, ticket).html
    purchases.clerk.user_permissions.clear()
    assert claimable() == [True, True]
    why = diagnose(ticket.pk)
    assert not (why.nobody_can_act or stranded(purchases.type, "APPROVED"))
    assert "colleague" in why.next_step
    visit(purchases.colleague, ticket).press("Claim")
    assert task_of(ticket).assignee == purchases.colleague


@on_sqlite
def test_a_lead_is_told_what_is_stuck_and_what_failed(purchases, clock, visit):
    publish(handler(remind(2, ""), escalate(4, "Board"), WAIT, queue="purchase:ASKED"), "asked")
    kit, lost, fine = Kit(clock), purchases.new(manager=None), purchases.new()
    kit.run()
    why = diagnose(lost.pk)
    assert "escalation to the group Board" in why.summary
    assert "will fail as things stand: Nobody in Board" in why.summary
    assert "escalation" not in why.next_step
    kit.skip(days=5)
    cause = "Nobody can act It is assigned to nobody"
    listed = visit(purchases.lead, list="others").text
    assert (cause in listed, listed.count("Nobody can act")) == (True, 1)
    page = visit(purchases.lead, lost).text
    for said in (cause, "No reminder could be sent", "Could not be escalated. Nobody in Board"):
        assert said in page
    assert "Could not be escalated" not in visit(purchases.manager, fine).text


@on_sqlite
def test_whoever_had_a_task_is_told_where_it_went(purchases, clock, visit):
    person("director", "Directors")
    publish(handler(escalate(4, "Directors"), WAIT, queue="purchase:ASKED"), "asked")
    publish(handler(escalate(4, "Directors"), WAIT, queue="purchase:APPROVED"), "approved")
    kit, ticket, offered = Kit(clock), purchases.new(item="Lamp"), purchases.new("APPROVED")
    page = visit(purchases.manager, ticket)
    engine.hand_over(purchases.manager, purchases.clerk, by=purchases.lead)
    refused = page.press("Approve").text
    assert "It was handed to clerk." in refused and "Lamp" in refused
    kit.run()
    kit.skip(days=5)
    for each, action in ((ticket, "approve"), (offered, "sign")):
        with pytest.raises(Forbidden, match="It was escalated to Directors"):
            engine.act(each, action, by=purchases.clerk)
        with pytest.raises(Forbidden) as stranger:
            engine.act(each, action, by=purchases.outsider)
        assert "Directors" not in stranger.value.detail


@on_sqlite
def test_the_desk_knows_of_a_lapsed_assignment(purchases, admin_client):
    ticket = purchases.new("APPROVED")
    engine.claim(ticket, by=purchases.clerk)
    User.objects.filter(username="clerk").update(is_active=False)
    assert "group Finance since a lapse of its last assignment" in diagnose(ticket.pk).summary
    page = admin_client.get("/admin/tickets/ticket/", {"waits_for": "user:clerk"})
    assert list(page.context["cl"].result_list) == [ticket]


@on_sqlite
@pytest.mark.parametrize("ask", [engine.able_to_act, engine.assignable])
def test_people_are_found_for_an_old_object_or_an_id(purchases, ask):
    ticket = purchases.new()
    engine.act(ticket.pk, "approve", by=purchases.manager)
    assert ask(ticket) == ask(ticket.pk)
    assert ask(ticket).users[:2] == [purchases.clerk, purchases.colleague]
    with pytest.raises(TicketError, match="There is no ticket"):
        ask(ticket.pk + 1)


@on_sqlite
def test_slips_in_a_declaration_are_named(purchases):
    assert check_permissions() == []
    for name, permission in (("typo", "tickets.add_nte"), ("bare", "add_note")):
        purchases.type.move(name, source="ASKED", permission=permission)
    found = [(each.id, each.is_serious(), DECIDE in each.hint) for each in check_permissions()]
    assert found == [("tickets.W004", False, True)] * 2
    with pytest.raises(ImproperlyConfigured, match=r"write rules\.Assignee\(\)"):
        purchases.type.move("slip", source="ASKED", permission=DECIDE, only=rules.Assignee)
