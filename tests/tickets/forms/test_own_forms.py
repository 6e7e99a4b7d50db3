from datetime import date
from decimal import Decimal

import pytest
from django import forms
from django.contrib.auth.models import Group, Permission
from django.core.exceptions import ImproperlyConfigured, PermissionDenied

from tests.support.backend import client_for
from tests.support.purchases import DECIDE
from tickets import BadArguments, Field, Money
from tickets.declaring.form_checks import check_forms
from tickets.engine import act
from tickets.forms import describe


class Booking(forms.Form):
    team = forms.ModelChoiceField(Group.objects.none())
    share = forms.DecimalField(decimal_places=2)
    day = forms.DateField(required=False)
    checked = forms.BooleanField(label="I have seen the receipt")

    def __init__(self, *args, subject, user, **kwargs):
        super().__init__(*args, initial={"share": subject.amount}, **kwargs)
        self.fields["team"].queryset = user.groups.all()
        self.subject = subject

    def clean(self):
        if self.cleaned_data.get("share", 0) > self.subject.amount:
            self.add_error("share", "That is more than the purchase.")
        return self.cleaned_data | {"item": self.subject.item}


@pytest.fixture
def booked(purchases):
    made = []
    arguments = [
        Field("team", "number"),
        Field("share", "money", currency="EUR"),
        Field("day", format="date", optional=True),
        Field("item"),
    ]

    @purchases.type.action(
        "book", source="ASKED", permission=DECIDE, arguments=arguments, form=Booking
    )
    def book(purchase, call):
        made.append(dict(call.arguments))

    return made


@pytest.fixture
def good(purchases):
    team = purchases.manager.groups.get().pk
    return {"team": team, "share": "12.50", "day": "2026-05-01", "checked": True}


def test_a_page_and_a_program_give_the_same_arguments(purchases, page, booked, good):
    ticket = purchases.new()
    assert page(ticket, "book").send(**good).done
    act(ticket, "book", by=purchases.manager, arguments=good)
    share = Money(Decimal("12.50"), "EUR")
    expected = {"team": good["team"], "share": share, "day": date(2026, 5, 1), "item": "Desk"}
    assert booked == [expected, expected]


def test_a_program_cannot_go_round_the_form(purchases, booked, good):
    ticket, others = purchases.new(), Group.objects.create(name="Others")
    wrong = {"team": others.pk, "share": 101, "day": [1], "checked": "no", "item": "Yacht"}
    for name, value in wrong.items():
        with pytest.raises(BadArguments) as raised:
            act(ticket, "book", by=purchases.manager, arguments=good | {name: value})
        assert list(raised.value.fields) == ["__all__" if name == "item" else name]
    assert booked == []


@pytest.mark.parametrize("route", ["tasks", "tickets"])
def test_the_api_runs_the_form_and_names_the_wrong_fields(purchases, booked, good, route):
    purchases.manager.user_permissions.add(Permission.objects.get(codename="view_ticket"))
    api, address = client_for(purchases.manager), f"{route}/{purchases.new().pk}/actions/book/"
    refused = api.post(address, {"arguments": good | {"share": "101", "checked": False}})
    assert (refused.status_code, refused.json()["code"], booked) == (400, "bad_arguments", [])
    assert refused.json()["fields"] == {
        "share": ["That is more than the purchase."],
        "checked": ["This field is required."],
    }
    assert api.post(address, {"arguments": good}).status_code == 200
    assert [each["item"] for each in booked] == ["Desk"]


def test_the_applications_own_code_gives_the_arguments_themselves(purchases, booked):
    given = {"team": 0, "share": Money(Decimal(500), "EUR"), "item": "Yacht"}
    act(purchases.new(), "book", by="import", arguments=given)
    assert booked == [given | {"day": None}]


def test_its_choices_are_not_shown_to_someone_who_was_never_served_it(purchases, page, booked):
    served = page(purchases.new(), "book")
    served.user = purchases.lead
    with pytest.raises(PermissionDenied):
        served.send()


def test_its_description_is_for_this_user_and_subject(purchases, booked, good):
    found = describe(purchases.new(), purchases.type.actions["book"], purchases.manager)
    assert [(each["name"], each["type"], each["format"]) for each in found] == [
        ("team", "text", None),
        ("share", "number", None),
        ("day", "text", "date"),
        ("checked", "boolean", None),
    ]
    assert found[0]["choices"] == [{"value": str(good["team"]), "label": "Finance"}]
    assert found[1]["initial"] == 100


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"form": Booking}, "needs a permission"),
        ({"arguments": [Field("day", "date")]}, 'format="date"'),
        ({"arguments": [Field("day", "number", format="date")]}, "cannot have the format"),
        ({"arguments": [Field("sum", currency="EUR")]}, "needs the type money"),
    ],
)
def test_a_mistake_is_told_at_the_declaration(purchases, options, said):
    with pytest.raises(ImproperlyConfigured, match=said):
        purchases.type.move("odd", source="ASKED", **options)


class Visit(forms.Form):
    on = forms.DateField()
    at = forms.TimeField()
    read = forms.BooleanField()


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ([Field("on", format="date"), Field("at")], []),
        ([Field("onn", optional=True), Field("at")], ["E007", "W007"]),
        ([Field("on", "number"), Field("at", format="date")], ["E007", "E007"]),
        ([], ["W007", "W007"]),
    ],
)
def test_check_compares_a_form_with_its_arguments(purchases, booked, arguments, found):
    purchases.type.move("visit", source="ASKED", permission=DECIDE, arguments=arguments, form=Visit)
    assert [each.id.removeprefix("tickets.") for each in check_forms()] == found


def test_a_date_or_a_time_can_be_plain_text_and_a_mismatch_blames_no_user(purchases, page):
    for name, day in (("visit", "on"), ("typo", "onn")):
        arguments = [Field(day), Field("at")]
        purchases.type.move(
            name, source="ASKED", permission=DECIDE, arguments=arguments, form=Visit
        )
    ticket, typed = purchases.new(), {"on": "2027-01-31", "at": "9:30", "read": "on"}
    assert page(ticket, "visit").send(**typed).done
    assert ticket.notes.get(action="visit").arguments == {"on": "2027-01-31", "at": "09:30:00"}
    assert "failed with ImproperlyConfigured" in page(ticket, "typo").send(**typed).message
