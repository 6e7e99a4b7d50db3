from dataclasses import replace

import pytest
from django.contrib.auth.models import AnonymousUser, User
from django.db import connection
from django.db.models import Q, Subquery
from django.db.models.expressions import RawSQL
from django.test.utils import CaptureQueriesContext
from django.utils.functional import SimpleLazyObject

from tests.support.databases import on_postgres, on_sqlite
from tests.support.own_types import install_own_types
from tests.support.purchases import DECIDE, Purchase
from tickets import Field, Forbidden, Status, TicketError, TicketType, rules
from tickets.declaring import registry
from tickets.declaring.task_checks import check_tasks
from tickets.engine import act, assign, claim, create, release
from tickets.engine.tasks import upkeep
from tickets.engine.tasks.rights import Rights
from tickets.models import Step


def sign_only(purchases, rule):
    actions = purchases.type.actions
    actions["sign"] = replace(actions["sign"], rule=rule)


def names(users):
    return " ".join(each.username for each in users)


@on_sqlite
def test_a_lazy_user_is_followed(purchases):
    ticket = purchases.new("APPROVED")
    sign_only(purchases, rules.Offered() & rules.Where(lambda user: ~Q(manager=user), "others"))
    clerk, colleague = (
        SimpleLazyObject(lambda n=n: User.objects.get(username=n)) for n in ("clerk", "colleague")
    )
    claim(ticket, by=clerk)
    claim(ticket, by=clerk)
    assign(ticket, colleague, by=clerk)
    release(ticket, by=colleague)
    assert act(ticket, "sign", by=clerk) == "SIGNED"
    assert Step.objects.get(action="sign").user == purchases.clerk


@on_sqlite
def test_someone_inactive_or_anonymous_can_do_nothing(purchases):
    ticket = purchases.new("APPROVED")
    # These objects still say that they are active.
    User.objects.filter(username__in=["clerk", "lead"]).update(is_active=False)
    for user in (purchases.clerk, purchases.lead, AnonymousUser()):
        assert not Rights(user).visible()
        with pytest.raises(TicketError, match="There is no task"):
            claim(ticket, by=user)
        with pytest.raises(Forbidden):
            act(ticket, "sign", by=user)


@on_sqlite
def test_a_rule_binds_a_superuser_and_not_named_code(purchases):
    ticket = purchases.new()
    with pytest.raises(Forbidden, match="only for the person who has the task"):
        act(ticket, "approve", by=User.objects.create_superuser("root"))
    assert act(ticket, "approve", by="import") == "APPROVED"


@on_sqlite
def test_made_counts_every_round_and_what_was_done_before_the_rule(purchases, usher):
    purchases.type.move("send_back", source="APPROVED", target="ASKED")
    purchases.type.action("check", source="ASKED", permission=DECIDE)(lambda row, call: None)
    sign_only(purchases, rules.Offered() & ~rules.Made("approve", "check"))
    ticket = purchases.new()
    act(ticket, "check", by=purchases.buyer)
    act(ticket, "approve", by=purchases.manager)
    act(ticket, "send_back", by="test")
    assign(ticket, purchases.clerk, by="test")
    act(ticket, "approve", by=purchases.clerk)
    assert names(usher.able(ticket)) == "colleague"
    Step.objects.all().delete()
    assert names(usher.able(ticket)) == "colleague"


@on_sqlite
def test_nobody_claims_a_task_on_which_its_assignee_could_not_act(purchases, usher):
    purchases.type.tasks["APPROVED"] = replace(purchases.type.tasks["APPROVED"], offer=())
    sign_only(purchases, ~rules.Assignee())
    ticket = purchases.new("APPROVED")
    with pytest.raises(Forbidden):
        claim(ticket, by=purchases.clerk)
    assert act(ticket, "sign", by=purchases.clerk) == "SIGNED"


@on_postgres
@pytest.mark.parametrize(
    "function",
    [
        lambda user: Q(amount__lte=user.limit),
        lambda user: Q(no_such_field=1),
        lambda user: True,
        lambda user: connection.cursor().execute("SELECT no_such_column"),
        lambda user: Q(amount__lte=RawSQL("no_such_column", ())),
        lambda user: Q(manager=Subquery(User.objects.values("pk"))),
    ],
    ids=["raises", "bad lookup", "no condition", "bad query", "bad SQL", "many rows"],
)
def test_a_failing_where_lets_nobody_in_and_spoils_nothing_else(purchases, usher, function):
    asked, ticket = purchases.new(manager=purchases.clerk), purchases.new("APPROVED")
    broken = rules.Where(function, "someone with a limit")
    for rule in (broken, ~broken):
        sign_only(purchases, rules.Person("manager") | rule)
        assert usher.inbox(purchases.clerk) == [asked]
        with pytest.raises(Forbidden, match="checking that failed with"):
            act(ticket, "sign", by=purchases.clerk)
    assert act(ticket, "sign", by=purchases.manager) == "SIGNED"


def test_the_check_names_each_mistake(own_types):
    statuses = [Status("A"), Status("B"), Status("C"), Status("END", final=True)]
    wrong = TicketType("wrong", statuses=statuses, subjects=Purchase.objects.all())
    wrong.task("A", actions=["go", "gone"], shows=["item", "price"], search=["item", "manager__x"])
    wrong.task("B", due=3, assign="boss", leads=rules.Person("item"))
    only = rules.Assignee() & rules.Made("create", "went") & rules.Person("manager")
    wrong.move("go", source=["A", "C"], target="END", permission=DECIDE, only=only)
    bare = TicketType("bare", statuses=statuses, inputs=[Field("who")])
    bare.task("A", actions="auto", shows="who", leads=rules.Where(lambda user: Q(), "all"))
    bare.move("auto", source="A", target="END")
    expected = [
        "A waits for 'auto', which needs a permission",
        "has Where(), which needs a type with subjects",
        "A waits for the action 'gone'",
        "A shows 'price'",
        "A searches 'manager__x'",
        "B has no action for people",
        "for assign=",
        "for due=",
        "has Person('item'), which does not lead",
        "has Assignee(), but C is not",
        "has Made('went')",
    ]
    for part, error in zip(expected, check_tasks(), strict=True):
        assert part in error.msg


@on_postgres
def test_a_type_without_tasks_or_rules_pays_no_query_for_them(purchases, monkeypatch):
    statuses = [Status("OPEN"), Status("DONE", final=True)]
    plain = TicketType("plain", statuses=statuses, subjects=Purchase.objects.all())
    plain.move("finish", source="OPEN", target="DONE", permission=DECIDE)
    install_own_types()
    user = purchases.clerk
    assert user.has_perm(DECIDE)
    with CaptureQueriesContext(connection) as queries:
        act(create(plain, Purchase(), by=user), "finish", by=user)
    sent = [each["sql"].split()[0] for each in queries]
    assert " ".join(sent[:5]) == "BEGIN INSERT INSERT INSERT COMMIT"
    assert " ".join(sent[5:]) == "BEGIN SELECT SELECT SELECT UPDATE INSERT COMMIT"

    monkeypatch.setattr(registry, "types", lambda: [plain])
    with CaptureQueriesContext(connection) as queries:
        upkeep.mend_some()
    assert not queries
