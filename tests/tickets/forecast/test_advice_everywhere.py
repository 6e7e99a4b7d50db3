"""Wherever a next step recommends a button, its forecast goes with it."""

from io import StringIO

import pytest
from django.contrib.auth.models import Permission
from django.core.management import call_command
from django.test import Client

from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import do, ticket_of
from tickets.desk import live
from tickets.engine import controls, rehearsal
from tickets.engine.actors import Actor
from tickets.models import Incident, Ticket

pytestmark = on_sqlite

CLOSES = "If you choose “Release hold”, this order will be CLOSED"


def browser(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def in_incident(usher, shop):
    """A declined order on hold, past its closing date, whose service is inactive."""
    order = shop.declined()
    shop.set_active(False)
    do(order, "hold")
    usher.clock.advance(hours=1)
    usher.skip(minutes=2)
    return order, f"/admin/tickets/incident/{Incident.objects.get().pk}/change/"


def test_an_incident_has_the_forecast_and_names_the_order(in_incident, monkeypatch):
    (order, address), support = in_incident, browser(member_of("Support"))
    page = support.get(address).text
    assert page.index("service made active") < page.index("Release the hold") < page.index(CLOSES)
    assert f'<td><a href="/admin/orders/order/{order.pk}/change/">{order}</a>' in page

    monkeypatch.delattr(rehearsal, "run")
    assert "Work it out" in support.get(address, headers={live.HEADER: "old"}).text


def test_an_incident_names_no_order_that_the_user_may_not_see(in_incident):
    (order, address), user = in_incident, member_of()
    rights = Permission.objects.filter(codename__in=["view_incident", "view_ticket"])
    user.user_permissions.set(rights)
    page = browser(user).get(address).text
    assert f"Ticket {order.ticket_id}" in page
    assert "/admin/orders/" not in page and CLOSES not in page


def test_a_lead_has_the_forecast(usher, api, shop, held):
    order, parent = held(25), shop.assigned()
    Ticket.objects.filter(pk=order.ticket_id).update(parent=parent.ticket_id)
    counts = {"spawned": 1, "ended": 0, "outcomes": {}}
    Ticket.objects.filter(pk=parent.ticket_id).update(children=counts)
    call_command("why", parent.pk, stdout=(printed := StringIO()))
    for shown in (
        printed.getvalue(),
        usher.why(order).next_step,
        usher.why(parent).leads[0].next_step,
        api.get(f"tickets/{parent.ticket_id}/diagnosis/").json()["leads"][0]["next_step"],
        browser(member_of("Support")).get(f"/admin/orders/order/{parent.pk}/change/").text,
    ):
        assert CLOSES in shown


def test_an_inactive_service_is_told_wherever_it_would_close_the_order(usher, shop):
    order, at_work = shop.declined(), shop.assigned()
    controls.control("pause", {order.ticket_id: ticket_of(order).stay}, Actor("test"), "Disputed")
    shop.set_active(False)
    usher.clock.advance(hours=2)
    usher.run()
    advice = usher.why(order).next_step
    assert "service made active" in advice and "“Resume”, this order will be CLOSED" in advice
    assert "service made active" not in usher.why(at_work).next_step


def test_bulk_counts_name_the_orders_and_keep_reasons_apart(shop):
    free, closed, *held = orders = [shop.assigned() for _ in range(4)]
    do(closed, "cancel")
    for order in held:
        do(order, "hold")
    chosen = {"action": "action-release-hold", "_selected_action": [each.pk for each in orders]}
    page = browser(member_of("Support")).post("/admin/orders/order/", chosen)
    stay, not_held, too_late = counts = page.context["desk"]["counts"]
    names = [[link.name for link in each.named] for each in counts]
    assert names == [list(map(str, held)), [str(free)], [str(closed)]]
    assert stay.example.startswith(f"One example, {held[0]}: ")
    assert not_held.text == "1 will be left alone. It is not on hold."
    assert "It is CLOSED now" in too_late.text and too_late.text.count(" or ") == 1
    assert f'<a href="/admin/orders/order/{free.pk}/change/">{free}</a>' in page.text
