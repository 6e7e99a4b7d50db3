from tests.support.databases import on_sqlite
from tests.support.purchases import task_of
from tickets import engine
from tickets.inbox import handing

pytestmark = on_sqlite


def test_the_assignee_chooses_among_those_who_could_act(purchases, visit):
    ticket = purchases.new("APPROVED")
    engine.claim(ticket, by=purchases.clerk)
    page = visit(purchases.clerk, ticket).follow("Reassign")
    assert 'value="colleague"' in page.html and 'value="buyer"' not in page.html
    assert "Choose a person." in page.press("Assign").text
    assert "buyer could not act" in page.press("Assign", {"to": "buyer"}).text
    assert "is assigned to colleague" in page.press("Assign", {"to": "colleague"}).text
    assert task_of(ticket).assignee == purchases.colleague


def test_an_old_page_does_not_undo_a_change_that_it_did_not_show(purchases, visit):
    ticket = purchases.new("APPROVED")
    page = visit(purchases.lead, ticket).follow("Assign")
    engine.claim(ticket, by=purchases.clerk)
    assert "Someone has changed this task" in page.press("Assign", {"to": "colleague"}).text
    assert task_of(ticket).assignee == purchases.clerk


def test_a_lead_hands_over_a_persons_tasks_and_is_told_of_those_that_stay(purchases, visit):
    asked, approved = purchases.new(), purchases.new(manager=purchases.clerk)
    engine.act(approved, "approve", by=purchases.clerk)
    engine.claim(approved, by=purchases.manager)
    assert visit(purchases.clerk, "hand-over/", person="manager").status == 404
    assert "manager 2 tasks" in visit(purchases.lead, "hand-over/").text

    page = visit(purchases.lead, "hand-over/", person="manager")
    assert "Choose a person." in page.press("Hand over").text
    told = page.press("Hand over", {"to": "clerk"})
    assert "1 task of manager went to clerk. 1 did not. clerk could not act" in told.text
    assert task_of(asked).assignee == purchases.clerk and told.tasks == [approved.pk]
    assert "went back to the groups" in page.press("Release them to their groups").text
    assert task_of(approved).assignee is None
    assert "nothing to hand over" in page.press("Hand over", {"to": "clerk"}).text


def test_someone_who_suits_no_sampled_task_can_be_found(purchases, visit, monkeypatch):
    monkeypatch.setattr(handing, "MAX_SAMPLED", 1)
    for approver in (purchases.colleague, purchases.clerk):
        ticket = purchases.new(manager=approver)
        engine.act(ticket, "approve", by=approver)
        engine.claim(ticket, by=purchases.manager)
    page = visit(purchases.lead, "hand-over/", person="manager")
    assert 'value="clerk"' not in page.html and "Not everyone is listed" in page.text
    page = visit(purchases.lead, "hand-over/", person="manager", q="clerk")
    assert 'name="to" value="clerk"' in page.html
    assert "1 task of manager went to clerk" in page.press("Hand over", {"to": "clerk"}).text
