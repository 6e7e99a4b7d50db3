import pytest
from django.contrib.auth.models import User

from tests.support.purchases import person, task_of
from tickets import Stale
from tickets.engine import able_to_act, act, assign, assignable, claim, hand_over, release
from tickets.engine.tasks import handover, people


def names(found):
    assert found.complete
    return [each.username for each in found.users]


def test_who_is_able_follows_the_task(purchases):
    ticket = purchases.new()
    assert names(able_to_act(ticket)) == ["manager"]
    assert names(assignable(ticket, search="CL")) == ["clerk"]

    act(ticket, "approve", by=purchases.manager)
    ticket.refresh_from_db()
    assert names(able_to_act(ticket)) == ["clerk", "colleague"]
    assert names(assignable(ticket)) == ["clerk", "colleague", "outsider"]
    assert able_to_act(ticket, limit=1) == ([purchases.clerk], False)

    claim(ticket, by=purchases.clerk)
    assert names(able_to_act(ticket)) == ["clerk"]
    User.objects.filter(username__in=["clerk", "colleague"]).update(is_active=False)
    assert names(able_to_act(ticket)) == []


class GrantsToGuest:
    def has_perm(self, user, permission, obj=None):
        return user.username == "guest"


def test_a_search_that_gave_up_does_not_say_nobody(purchases, settings, monkeypatch):
    ticket, guest = purchases.new("APPROVED"), person("guest", "Finance", permissions=())
    settings.AUTHENTICATION_BACKENDS = [f"{__name__}.GrantsToGuest"]
    assert able_to_act(ticket) == ([guest], True)
    monkeypatch.setattr(people, "MAX_ASKED", 2)
    assert able_to_act(ticket) == ([], False)


def test_a_lead_hands_over_what_the_other_can_do_and_hears_of_the_rest(purchases, monkeypatch):
    monkeypatch.setattr(handover, "CHUNK", 2)
    clerk, manager, lead = purchases.clerk, purchases.manager, purchases.lead
    asked = [purchases.new(manager=clerk) for _ in range(3)]
    approved = purchases.new()
    act(approved, "approve", by=manager)
    claim(approved, by=clerk)
    User.objects.filter(pk=clerk.pk).update(is_active=False)
    assert hand_over(clerk, manager, by=purchases.outsider) == ([], {})

    given, kept = hand_over(clerk, manager, by=lead)
    assert given == [each.pk for each in asked]
    assert {pk: error.code for pk, error in kept.items()} == {approved.pk: "cannot_act"}
    note = asked[0].notes.latest("pk")
    assert (note.actor, note.arguments) == ("user:lead", {"from": "clerk", "to": "manager"})

    assert hand_over(clerk, by=lead) == ([approved.pk], {})
    assert task_of(approved).assignee is None
    assert {error.code for error in hand_over(manager, by=lead).kept.values()} == {"not_offered"}


def test_a_stale_page_overwrites_nothing_and_a_double_submit_is_no_error(purchases):
    ticket, lead = purchases.new("APPROVED"), purchases.lead
    seen = task_of(ticket).revision
    for _ in range(2):
        assign(ticket, purchases.clerk, by=lead, revision=seen)
    with pytest.raises(Stale):
        assign(ticket, purchases.colleague, by=lead, revision=seen)
    with pytest.raises(Stale):
        release(ticket, by=lead, revision=seen)
    assert task_of(ticket).assignee == purchases.clerk
    assert ticket.notes.filter(action="task assigned").count() == 1
