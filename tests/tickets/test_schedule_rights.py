"""A schedule gives its author no more rights, shows no secret, and has a child that can be made."""

import json

import pytest
from django.contrib.auth.models import Permission
from django.core.exceptions import ValidationError
from django.test import Client

from tests.support.backend import client_for, member_of
from tests.support.databases import on_sqlite
from tickets import BadArguments, Field, Status, TicketType
from tickets.declaring.types import declarations
from tickets.engine import create
from tickets.models import Schedule, Ticket
from tickets.schedules import schedule
from tickets.testing.kit import Kit

PAGE, CODE = "/admin/tickets/schedule/", "open-sesame"
FORM = {"cron": "0 * * * *", "time_zone": "UTC", "overlap": "allow", "missed": "latest"}


@pytest.fixture
def kit(database, own_types, clock):
    """With a `vault`, which an Operator may not create, and a `memo`, which they may."""
    for name, permission in (("vault", "auth.add_group"), ("memo", "tickets.add_note")):
        code = Field("code", secret=name == "vault", optional=True)
        inputs = [code, Field("key", "json", optional=True)]
        TicketType(name, statuses=[Status("NEW")], inputs=inputs, create_permission=permission)
    return Kit(clock)


def keeper():
    user = member_of("Operator", name="keeper")
    user.user_permissions.add(Permission.objects.get(codename="add_group"))
    return user


def browser_of(user):
    browser = Client()
    browser.force_login(user)
    return browser


def stored(child, **inputs):
    ticket = create(schedule, by="test", inputs=FORM | {"child": child, "inputs": inputs})
    return f"{PAGE}{ticket.schedule.pk}/change/"


def form(child, **inputs):
    return FORM | {"child": child, "inputs": json.dumps(inputs)}


@on_sqlite
def test_every_way_in_needs_the_childs_permission(kit):
    operator = member_of("Operator")
    body = {"type": "schedule", "inputs": FORM | {"child": "vault"}}
    assert client_for(operator).post("tickets/", body).status_code == 403
    browser = browser_of(operator)
    for page in (f"{PAGE}add/", stored("memo")):
        assert "auth.add_group" in browser.post(page, form("vault")).text
    assert client_for(keeper()).post("tickets/", body).status_code == 201
    page = f"{PAGE}{Schedule.objects.get(child='vault').pk}/change/"
    for edit in (form("vault", key=1), form("vault") | {"cron": "* * * * *"}, form("memo")):
        assert browser.post(page, edit).status_code == 403
    kit.skip(hours=1)
    assert sorted(Ticket.objects.exclude(parent=None).values_list("type")) == [
        ("memo",),
        ("vault",),
    ]


@on_sqlite
def test_a_secret_is_never_shown_and_outlasts_an_edit(kit):
    page, editor = stored("vault", code=CODE, key="plain"), browser_of(keeper())
    for browser in (editor, browser_of(member_of("Support"))):
        shown = browser.get(page).text
        assert "plain" in shown and "(secret)" in shown and CODE not in shown
    for wrong in (form("memo", code="(secret)"), form("vault", code="(secret)") | {"cron": "x"}):
        refused = editor.post(page, wrong)
        assert refused.status_code == 200 and CODE not in refused.text
    editor.post(page, form("vault", code="(secret)", key="other"))
    kit.skip(hours=1)
    assert Ticket.objects.get(type="vault").inputs == {"code": CODE, "key": "other"}
    declarations.remove("vault")
    assert CODE not in editor.get(page).text


def test_inputs_that_cannot_be_stored_are_a_mistake_in_the_form(kit):
    browser = browser_of(keeper())
    unusable = ('{"key": NaN}', r'{"key": "\u0000"}', r'{"key": "\ud800"}', "[" * 9999)
    for inputs in (*unusable, "[1]", "[]", "0"):
        answer = browser.post(f"{PAGE}add/", form("memo") | {"inputs": inputs})
        assert "inputs" in answer.context["adminform"].form.errors, inputs


def test_a_child_that_its_creator_refuses_is_refused_without_its_secret(kit):
    declared = TicketType(
        "safe",
        statuses=[Status("NEW")],
        subjects=Schedule.objects.all(),
        inputs=[Field("code", secret=True)],
    )

    @declared.creator
    def new_safe(inputs, parent):
        assert parent.schedule.child == "safe"
        if inputs["code"] == CODE:
            raise ValidationError(f"{CODE} is too well known.")
        return Schedule(cron="x" * int(inputs["code"]), child="x")

    for code, why in ((CODE, r"\(secret\) is too well"), ("x", "ValueError"), ("201", "at most")):
        with pytest.raises(BadArguments, match=why):
            stored("safe", code=code)
    stored("safe", code="200")
    assert (Ticket.objects.count(), Schedule.objects.count()) == (1, 1)
