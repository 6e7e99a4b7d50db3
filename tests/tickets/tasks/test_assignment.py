from datetime import timedelta

import pytest
from django.contrib.auth.models import User

from tests.support.purchases import task_of
from tickets import Forbidden, Refused, TicketError
from tickets.engine import act, assign, claim, release
from tickets.engine.tasks.rights import Rights


def who_sees(ticket):
    users = User.objects.all()
    return {each.username for each in users if Rights(each).visible().filter(pk=ticket.pk)}


def test_a_task_opens_and_ends_with_its_stay(purchases):
    ticket = purchases.new()
    task = task_of(ticket)
    assert task.assignee == purchases.manager
    assert task.due_at == ticket.status_entered_at + timedelta(days=2)
    assert who_sees(ticket) == {"manager", "lead"}

    act(ticket, "approve", by=purchases.manager)
    assert (task_of(ticket).assignee, task_of(ticket).due_at) == (None, None)
    assert who_sees(ticket) == {"clerk", "colleague", "lead"}

    act(ticket, "sign", by=purchases.clerk)
    assert task_of(ticket) is None


def test_four_eyes_outlast_a_change_of_name(purchases):
    ticket = purchases.new()
    act(ticket, "approve", by=purchases.manager)
    purchases.manager.username = "renamed"
    purchases.manager.save()
    for user in (purchases.manager, purchases.buyer):
        with pytest.raises(Forbidden, match="“Sign” is not for someone who made the step"):
            act(ticket, "sign", by=user)
        with pytest.raises(Refused, match="could not act"):
            assign(ticket, user, by=purchases.lead)


def test_a_claim_keeps_others_out_until_it_is_released(purchases):
    ticket = purchases.new("APPROVED")
    claim(ticket, by=purchases.clerk)
    claim(ticket, by=purchases.clerk)
    with pytest.raises(Refused, match="clerk has this task"):
        claim(ticket, by=purchases.colleague)
    with pytest.raises(Forbidden):
        act(ticket, "sign", by=purchases.colleague)
    with pytest.raises(Forbidden):
        release(ticket, by=purchases.colleague)
    with pytest.raises(TicketError, match="There is no task"):
        claim(ticket, by=purchases.outsider)

    release(ticket, by=purchases.clerk)
    assert act(ticket, "sign", by=purchases.colleague) == "SIGNED"
    notes = ticket.notes.order_by("pk").values_list("action", flat=True)
    assert list(notes) == ["task opened", "task claimed", "task released"]


@pytest.mark.parametrize("gone", ["deactivated", "left the group", "deleted"])
def test_the_task_of_someone_who_has_gone_is_open_to_the_group_again(purchases, gone):
    ticket, clerk = purchases.new("APPROVED"), purchases.clerk
    claim(ticket, by=clerk)
    if gone == "deactivated":
        User.objects.filter(pk=clerk.pk).update(is_active=False)
    elif gone == "deleted":
        clerk.delete()
    else:
        clerk.groups.clear()
    claim(ticket, by=purchases.colleague)
    assert task_of(ticket).assignee == purchases.colleague
