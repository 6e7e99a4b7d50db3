"""A review whose subject has an amount, a file and a link, and whose step picks rows."""

from decimal import Decimal

import pytest
from django import forms
from django.contrib.auth.models import Group, User, UserManager
from django.db import connection, models
from django.test.utils import isolate_apps

from tests.support.backend import client_for
from tests.support.databases import on_sqlite
from tests.support.own_types import install_own_types
from tests.support.purchases import DECIDE, task_of
from tickets import Field, Status, TicketType, engine
from tickets.errors import TicketError
from tickets.models import Ticket

pytestmark = on_sqlite

with isolate_apps("tickets"):

    class Deal(models.Model):
        ticket = models.OneToOneField(Ticket, models.DO_NOTHING, null=True, related_name="+")
        cap = models.DecimalField(max_digits=10, decimal_places=2, null=True)
        pdf = models.FileField()
        link = models.URLField()

        class Meta:
            app_label = "tickets"

        def __str__(self):
            return "A deal"


@pytest.fixture
def deal(purchases):
    with connection.schema_editor() as editor:
        editor.create_model(Deal)
    deal = TicketType("deal", statuses=[Status("REVIEW")], subjects=Deal.objects.all())
    deal.task("REVIEW", shows=["cap", "pdf", "link"], offer="Finance")
    arguments = [Field("cap", "money", currency="EUR"), Field("saves", "boolean", optional=True)]

    @deal.action("cap", source="REVIEW", permission=DECIDE, arguments=arguments, label="Set it")
    def cap(row, call):
        row.cap = call.arguments["cap"].amount
        if call.arguments["saves"]:
            row.save()

    install_own_types()
    return lambda **fields: engine.create(deal, Deal(**fields), by="test")


def test_an_amount_with_no_room_in_its_column_is_not_stored(purchases, deal, visit):
    ticket = deal()
    page = visit(purchases.clerk, ticket).press("Set it", {"cap-cap": "123456789012,50"})
    assert "room for 8 digits" in page.text and "123456789012,50" in page.html
    with pytest.raises(TicketError, match="too large"):
        engine.act(ticket, "cap", by="test", arguments={"cap": 10**8, "saves": True})
    assert Deal.objects.get().cap is None
    engine.act(ticket, "cap", by="test", arguments={"cap": Decimal("99999999.99")})
    assert Deal.objects.get().cap == Decimal("99999999.99")


def test_an_unreadable_subject_spares_the_list(purchases, deal, visit):
    good, bad = deal(), deal()
    Deal.objects.filter(ticket=bad).update(cap=Decimal("123456789012.50"))
    page = visit(purchases.clerk)
    assert page.tasks == [good.pk, bad.pk] and page.text.count("A deal") == 1
    assert "cannot be read" in visit(purchases.clerk, bad).text
    assert client_for(purchases.clerk).get("tasks/").status_code == 200


def test_files_and_web_addresses_are_links(purchases, deal, visit, settings):
    settings.MEDIA_URL = "/media/"
    page = visit(purchases.clerk, deal(pdf="a b.pdf", link="https://example.org/?a&b"))
    assert 'href="/media/a%20b.pdf"' in page.html
    assert 'href="https://example.org/?a&amp;b"' in page.html
    page = visit(purchases.clerk, deal(link="javascript:alert(1)"))
    assert "javascript:alert(1)" in page.text and "_blank" not in page.html


def test_the_story_has_the_labels_that_were_picked(purchases, visit):
    class Pick(forms.Form):
        team = forms.ModelChoiceField(None, label="Paid by")
        others = forms.ModelMultipleChoiceField(Group.objects.all())
        risk = forms.ChoiceField(choices=[("hi", "High")])

        def __init__(self, *args, user, **kwargs):
            super().__init__(*args, **kwargs)
            self.fields["team"].queryset = user.groups.all()

    arguments = [Field("team", "number"), Field("others", "list"), Field("risk")]
    purchases.type.move(
        "pick", source="APPROVED", permission=DECIDE, arguments=arguments, form=Pick
    )
    ticket, team = purchases.new("APPROVED"), purchases.clerk.groups.get().pk
    given = {"team": team, "others": [Group.objects.create(name="Legal").pk], "risk": "hi"}
    engine.act(ticket, "pick", by=purchases.clerk, arguments=given)
    purchases.clerk.groups.clear()
    assert "Paid by: Finance Others: Legal Risk: High" in visit(purchases.colleague, ticket).text


def test_people_are_found_by_name_and_as_the_login_finds_them(purchases, visit, monkeypatch):
    User.objects.filter(username="clerk").update(first_name="Zelda", last_name="Q")
    ticket = purchases.new("APPROVED")
    page = visit(purchases.lead, f"{ticket.pk}/reassign/", q="q zelda")
    assert 'value="clerk"' in page.html and 'value="colleague"' not in page.html
    monkeypatch.setattr(UserManager, "get_by_natural_key", lambda m, n: m.get(username__iexact=n))
    page.press("Assign", {"to": "CLERK"})
    assert task_of(ticket).assignee == purchases.clerk


def test_a_task_that_nobody_else_could_do_is_not_for_reassigning(purchases, visit):
    ticket = purchases.new()
    assert "Reassign" in visit(purchases.manager, ticket).text
    User.objects.exclude(username="manager").update(is_active=False)
    assert "Reassign" not in visit(purchases.manager, ticket).text


def test_a_refusal_names_the_permission_or_the_rule(purchases, visit):
    ticket = purchases.new("APPROVED")
    assert f"You lack the permission {DECIDE}." in visit(purchases.lead, ticket).text
    with pytest.raises(TicketError, match="buyer is ruled out, as “Sign” is not for someone who"):
        engine.assign(ticket, purchases.buyer, by=purchases.lead)
