from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.support.databases import on_postgres
from tests.support.own_types import install_own_types
from tests.support.purchases import DECIDE, Purchase
from tickets import Field, Status, TicketType
from tickets.engine import act, create, erase
from tickets.engine.tasks.assignment import claim, set_due
from tickets.errors import TicketError
from tickets.worklist import Narrowing, Worklist, detail


def ids(user, name, **narrowing):
    return [item.id for item in Worklist(user).page(name, Narrowing(**narrowing)).items]


def approved(purchases, **fields):
    ticket = purchases.new(**fields)
    act(ticket, "approve", by=purchases.manager)
    return ticket.pk


def test_each_person_has_their_own_lists(purchases):
    p = purchases
    asked, offered, claimed = p.new().pk, approved(p), approved(p)
    claim(claimed, by=p.clerk)

    assert [ids(p.manager, name) for name in ("mine", "groups", "others", "done")] == [
        [asked],
        [],
        [],
        [claimed, offered],
    ]
    assert ids(p.clerk, "open") == [offered, claimed]
    assert Worklist(p.clerk).counts() == {"mine": 1, "groups": 1, "others": 0}
    assert ids(p.colleague, "open") == [offered]
    assert ids(p.buyer, "open") == ids(p.buyer, "done") == ids(p.outsider, "open") == []
    assert ids(p.lead, "others") == [asked, offered, claimed]
    assert ids(p.lead, "others", person="clerk") == [claimed]
    assert Worklist(p.lead).people() == [(p.clerk, 1), (p.manager, 1)]
    assert Worklist(p.lead).choices()["group"] == [("Finance", "Finance")]
    assert [Worklist(p.clerk).next(after) for after in (None, claimed)] == [claimed, offered]
    assert Worklist(p.manager).next(asked) is None


def test_pages_go_by_due_time_and_skip_nothing_when_a_task_goes(purchases):
    tickets, soon = [approved(purchases) for _ in range(6)], timezone.now()
    for index, hours in {4: 1, 1: 2, 3: 2}.items():
        set_due(tickets[index], soon + timedelta(hours=hours), by="test")
    seen, cursor = [], ""
    while cursor is not None:
        page = Worklist(purchases.clerk).page("groups", cursor=cursor, limit=2)
        seen, cursor = seen + [item.id for item in page.items], page.next
        act(page.items[0].id, "sign", by=purchases.clerk)
    assert seen == [tickets[index] for index in (4, 1, 3, 0, 2, 5)]
    first = Worklist(purchases.clerk).page("done", limit=2)
    rest = Worklist(purchases.clerk).page("done", cursor=first.next, limit=2)
    assert [item.id for item in first.items + rest.items] == [tickets[i] for i in (2, 3, 4)]


def test_search_and_filters(purchases):
    p = purchases
    lamp, desk = approved(p, item="Große Lampe, 5%"), approved(p)
    asked = p.new(item="lampe").pk
    set_due(desk, timezone.now() - timedelta(seconds=1), by="test")
    for narrowing, expected in [
        ({"search": "LAMPE"}, [asked, lamp]),
        ({"search": "lampe grosse"}, [lamp]),
        ({"search": "%"}, [lamp]),
        ({"search": f"#{desk}"}, [desk]),
        ({"search": "9" * 30}, []),
        ({"status": "ASKED"}, [asked]),
        ({"type": "purchase", "group": "Finance"}, [desk, lamp]),
        ({"type": "delivery"}, []),
        ({"overdue": True}, [desk]),
        ({"overdue": False}, [asked, lamp]),
    ]:
        assert ids(p.lead, "others", **narrowing) == expected, narrowing
    assert ids(p.manager, "done", search="lampe", status="ASKED") == [lamp]
    assert ids(p.manager, "done", status="APPROVED") == []


def test_a_page_takes_as_many_queries_for_five_tasks_as_for_one(purchases):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert ids(purchases.clerk, "open", search="desk")
            assert ids(purchases.manager, "done", search="desk")
        return len(made)

    claim(approved(purchases), by=purchases.clerk)
    _, few = queries(), queries()
    for _ in range(4):
        claim(approved(purchases), by=purchases.clerk)
    assert queries() == few


def test_a_broken_task_spoils_neither_its_list_nor_its_page(purchases):
    tasks = purchases.type.tasks
    title = lambda row: f"{row.item} at {100 // row.amount}"  # noqa: E731
    tasks["ASKED"] = replace(tasks["ASKED"], title=title, shows=("missing", "manager__username"))
    good, raising, gone = (purchases.new(amount=each).pk for each in (10, 0, 10))
    Purchase.objects.filter(ticket=gone).delete()

    titles = [item.title for item in Worklist(purchases.manager).page("mine").items]
    assert titles == ["Desk at 10", f"Purchase {raising}", f"Purchase {gone}"]
    assert [(each.label, each.text) for each in detail(purchases.manager, good).fields] == [
        ("Missing", "(This could not be read.)"),
        ("Manager username", "manager"),
    ]
    assert detail(purchases.manager, gone).actions == []


def test_what_is_done_shows_nothing_that_came_later_and_goes_with_an_erasure(purchases, clock):
    p, ticket = purchases, purchases.new().pk
    clock.advance(minutes=1)
    act(ticket, "approve", by=p.manager)
    claim(ticket, by=p.clerk)
    act(ticket, "sign", by=p.clerk, arguments={"cost_centre": "K-7"})

    seen = detail(p.manager, ticket)
    assert (seen.item.status, seen.item.ticket_status, seen.fields) == ("ASKED", "SIGNED", [])
    assert [each.action for each in seen.story] == ["create", "task opened", "approve"]
    last = detail(p.clerk, ticket).story[-1]
    assert (last.text, last.by) == ("Sign: moved to “Signed”", "clerk")
    assert [(each.label, each.text) for each in last.arguments] == [("Cost centre", "K-7")]

    erase(ticket, by="test")
    assert ids(p.manager, "done") == []
    with pytest.raises(TicketError, match="There is no task"):
        detail(p.manager, ticket)


def test_a_search_of_what_is_done_goes_on_from_page_to_page(purchases, monkeypatch):
    monkeypatch.setattr("tickets.worklist.lists.STEPS_A_PAGE", 2)
    tickets = [approved(purchases, item=item) for item in ("Lamp", "Lamp", "Lamp", "Desk", "Desk")]
    pages, cursor = [], ""
    while cursor is not None:
        page = Worklist(purchases.manager).page("done", Narrowing(search="lamp"), cursor=cursor)
        pages, cursor = [*pages, [item.id for item in page.items]], page.next
    assert pages == [[], [tickets[2], tickets[1]], [tickets[0]]]


@on_postgres
def test_a_list_leaves_its_callers_transaction_as_it_was(purchases):
    with transaction.atomic(), connection.cursor() as cursor:
        ticket = purchases.new().pk
        assert ids(purchases.manager, "mine") == [ticket]
        cursor.execute("SHOW enable_seqscan")
        assert cursor.fetchone() == ("on",)
    assert ids(purchases.manager, "mine") == [ticket]


def test_a_type_with_no_subject_shows_and_searches_its_inputs(purchases):
    inputs = [Field("place", label="Where"), Field("fee", "money"), Field("private", "json")]
    trip = TicketType("trip", statuses=[Status("ASKED"), Status("OK", final=True)], inputs=inputs)
    trip.task("ASKED", shows=["place", "fee"], search=["place"], offer="Finance")
    trip.move("allow", source="ASKED", target="OK", permission=DECIDE)
    install_own_types()
    given = {"place": "Zürich", "fee": {"amount": "9.50", "currency": "CHF"}, "private": ["hush\0"]}
    ticket = create(trip, inputs=given, key="T-17", by="test").pk

    found = [ids(purchases.clerk, "open", search=each) for each in ("ZÜR", "t-17", "hush", "place")]
    assert found == [[ticket], [ticket], [], []]
    assert [(each.label, each.text) for each in detail(purchases.clerk, ticket).fields] == [
        ("Where", "Zürich"),
        ("Fee", "9.50 CHF"),
    ]
