from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, User

from backend.examples.expense.models import Claim, Employee
from backend.examples.expense.ticket_types import expense
from tests.backend.examples.expense.conftest import details, london
from tests.support.databases import on_sqlite
from tickets.engine import claim, create
from tickets.errors import BadArguments, Forbidden, TicketError

pytestmark = on_sqlite


@pytest.mark.parametrize(
    ("euros", "statuses"),
    [
        ("50.00", "APPROVED PAYING PAID"),
        ("50.01", "WITH_MANAGER APPROVED PAYING PAID"),
        ("1000.00", "WITH_MANAGER APPROVED PAYING PAID"),
        ("1000.01", "WITH_MANAGER APPROVED WITH_FINANCE"),
    ],
)
def test_the_amount_decides_who_is_asked(usher, people, file, do, euros, statuses):
    ticket = file(euros)
    if usher.inbox(people.manager):
        do(people.manager, ticket, "approve")
    assert usher.statuses(ticket) == ["SUBMITTED", *statuses.split()]
    payment = {"claimant": "claimant", "total": {"amount": euros, "currency": "EUR"}}
    assert [each.arguments for each in usher.calls] == [payment] * statuses.count("PAID")


def test_the_reminder_and_the_escalation_wait_out_easter_and_a_clock_change(
    usher, people, file, do
):
    def mails_by(at):
        usher.skip(seconds=(at - usher.clock.now).total_seconds())
        return [(each.data["to"], each.data["subject"]) for each in usher.sent]

    # The clocks go forward on Easter Sunday, between two bank holidays.
    usher.clock.move_to(london("2032-03-25 15:00"))
    ticket, second = file("320.00"), timedelta(seconds=1)
    due, escalation = london("2032-03-31 15:00"), london("2032-04-02 15:00")
    reminder = ("manager@example.org", "Reminder: Fair, 320.00 EUR")
    assert usher.task(ticket).due_at == due
    assert mails_by(due - second) == []
    assert mails_by(due) == mails_by(escalation - second) == [reminder]
    assert usher.inbox(people.director) == []

    escalated = ("director@example.org", "Escalated: Fair, 320.00 EUR")
    assert mails_by(escalation) == [reminder, escalated]
    assert usher.able(ticket) == [people.director]
    assert do(people.director, ticket, "approve") == "PAID"


@pytest.mark.parametrize(
    "change",
    [
        lambda people: Employee.objects.all().delete(),
        lambda people: Employee.objects.update(manager=people.claimant),
        lambda people: User.objects.filter(username="manager").update(is_active=False),
        lambda people: people.manager.groups.clear(),
    ],
    ids=["none", "oneself", "deactivated", "no permission"],
)
def test_with_no_manager_who_can_approve_it_goes_to_the_directors(usher, people, file, change):
    people.claimant.groups.add(Group.objects.get(name="Managers"))
    change(people)
    ticket = file("320.00")
    assert (usher.able(ticket), usher.inbox(people.director)) == ([people.director], [ticket])


def test_a_claim_is_filed_only_for_an_active_user(people, file):
    User.objects.filter(username="claimant").update(is_active=False)
    with pytest.raises(BadArguments, match="claimant: No active user"):
        file("8.00")


def test_nobody_approves_their_own_claim(usher, people, file, do):
    ticket = file("320.00", by=people.director)
    with pytest.raises(Forbidden, match="not for the claimant"):
        do(people.director, ticket, "approve")
    assert usher.able(ticket) == []


def test_neither_the_claimant_nor_the_approver_countersigns(usher, people, file, do):
    people.claimant.groups.add(Group.objects.get(name="Finance"))
    ticket = file("1480.00")
    do(people.manager, ticket, "approve")
    for user in (people.claimant, people.manager):
        with pytest.raises(TicketError, match="no task"):
            claim(ticket, by=user)
    claim(ticket, by=people.accountant)
    with pytest.raises(BadArguments, match="cost_centre"):
        do(people.accountant, ticket, "countersign")
    assert do(people.accountant, ticket, "countersign", cost_centre="4200") == "PAID"
    assert Claim.objects.get().cost_centre == "4200"


def test_a_changed_claim_is_routed_afresh(usher, people, file, do):
    ticket = file("1480.00")
    do(people.manager, ticket, "approve")
    claim(ticket, by=people.accountant)
    do(people.accountant, ticket, "return-to-claimant", reason="Which hotel?")
    assert usher.inbox(people.claimant) == [ticket]
    with pytest.raises(Forbidden):
        do(people.manager, ticket, "resubmit", **details("1.00"))
    with pytest.raises(BadArguments, match="amount"):
        do(people.claimant, ticket, "resubmit", **details("-5"))

    assert do(people.claimant, ticket, "resubmit", **details("1480.00")) == "WITH_MANAGER"
    do(people.manager, ticket, "send-back", reason="Only the taxi, please.")
    assert do(people.claimant, ticket, "resubmit", **details("40.00")) == "PAID"
    assert [each.arguments["total"]["amount"] for each in usher.calls] == ["40.00"]


def test_a_failed_payment_is_taken_on_with_the_same_key(usher, people, file, do):
    usher.fake("pay", failure="The bank is down.", times=3)
    ticket = file("8.00")
    usher.skip(minutes=3)
    assert usher.ticket(ticket).status == "FAILED"
    assert do(people.supporter, ticket, "take-on") == "PAID"
    assert (len(usher.calls), len({each.key for each in usher.calls})) == (4, 1)


def test_the_page_files_a_claim_once_and_shows_only_ones_own(people, file, client):
    def send(**changes):
        return client.post(
            "/examples/expense/", details("12.50") | {"mark": "a", **changes}, follow=True
        )

    file("777.00", by=people.accountant)
    client.force_login(people.supporter)
    assert send().status_code == 403
    client.force_login(people.claimant)
    assert "once you have spent it" in send(spent_on="2031-01-01").text
    for changes in ({}, {}, {"amount": "13.50"}, {"mark": "b"}):
        page = send(**changes).text
    assert [page.count(f"Fair, {each}") for each in ("12.50", "13.50", "777")] == [2, 1, 0]


@pytest.mark.parametrize("day", ["0001-01-01", "0025-11-14"])
def test_a_mistyped_year_is_refused_by_each_way_in(people, file, do, client, day):
    wrong = details({"amount": "80.00", "currency": "EUR"}) | {"spent_on": day}
    with pytest.raises(BadArguments, match="Check the year"):
        create(expense, by="test", inputs=wrong | {"claimant": "claimant"})
    client.force_login(people.claimant)
    assert "Check the year" in client.post("/examples/expense/", wrong | {"amount": "8"}).text
    ticket = file("320.00")
    do(people.manager, ticket, "send-back", reason="When?")
    with pytest.raises(BadArguments, match="Check the year"):
        do(people.claimant, ticket, "resubmit", **wrong | {"amount": "80.00"})


def test_the_claimant_is_told_of_each_send_back_and_of_a_rejection(usher, people, file, do):
    ticket = file("320.00")
    do(people.manager, ticket, "send-back", reason="Which fair?")
    assert usher.task(ticket).due_at > usher.clock.now
    usher.skip(days=7)
    do(people.claimant, ticket, "resubmit", **details("300.00"))
    do(people.manager, ticket, "send-back", reason="Less.")
    do(people.claimant, ticket, "resubmit", **details("200.00"))
    assert do(people.manager, ticket, "reject", reason="Too late.") == "REJECTED"
    mails = [each.data for each in usher.sent]
    assert {each["to"] for each in mails} == {"claimant@example.org"}
    assert [each["subject"] for each in mails] == [
        "Sent back: Fair, 320.00 EUR",
        "Reminder: Fair, 320.00 EUR",
        "Sent back: Fair, 300.00 EUR",
        "Rejected: Fair, 200.00 EUR",
    ]
    assert f"http://testserver/inbox/{ticket.pk}/ The reason: Which fair?" in mails[0]["body"]
    assert "Too late." in mails[-1]["body"]


def test_support_closes_the_claim_of_a_claimant_who_has_left(usher, people, file, do, client):
    ticket = file("320.00")
    User.objects.filter(username="claimant").update(is_active=False)
    do(people.manager, ticket, "send-back", reason="Which fair?")
    assert usher.able(ticket) == []
    with pytest.raises(Forbidden):
        do(people.manager, ticket, "close", reason="Left.")
    client.force_login(people.supporter)
    page = client.get(f"/admin/expense/claim/{Claim.objects.get().pk}/change/")
    assert "Close" in [each.label for each in page.context["desk"]["operations"]]
    assert "can choose “Close”" in page.context["desk"]["diagnosis"].next_step
    assert do(people.supporter, ticket, "close", reason="Left.") == "REJECTED"
    assert usher.sent == []


def test_the_desk_finds_a_claim_by_the_number_in_the_inbox(people, file, client):
    def found(term):
        page = client.get("/admin/expense/claim/", {"q": term})
        return {each.ticket_id for each in page.context["cl"].result_list}

    wanted, other = file("320.00").pk, file("330.00").pk
    Claim.objects.filter(ticket=other).update(purpose=f"Route {wanted}")
    client.force_login(people.supporter)
    assert found(wanted) == {wanted, other}
    assert found(f"#{wanted}") == found(f" expense  #{wanted}") == {wanted}
    assert found("9" * 30) == found(f"Order #{wanted}") == set()


def test_a_first_pass_after_both_timers_still_reminds_the_manager(usher, people, file, settings):
    """The demo's timers are so short that a busy machine does this."""
    settings.EXPENSE_REMIND_DAYS = settings.EXPENSE_ESCALATE_DAYS = 0
    usher.clock.move_to(london("2032-03-24 15:00"))
    file("320.00")
    assert [(each.data["to"], each.data["subject"][:8]) for each in usher.sent] == [
        ("manager@example.org", "Reminder"),
        ("director@example.org", "Escalate"),
    ]
