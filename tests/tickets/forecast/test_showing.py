"""Forecasts in the API, in advice and on the desk."""

import re

import pytest
from django.contrib.auth.models import Permission
from django.test import Client

from tests.support.backend import client_for, member_of
from tests.support.databases import on_sqlite
from tests.support.orders import do, fresh, ticket_of
from tickets.engine import controls, rehearsal
from tickets.engine.actors import Actor

pytestmark = on_sqlite

ORDERS = "/admin/orders/order/"
CLOSES = (
    "If you choose “Release hold”, this order will be CLOSED at once, because its booking expired"
    " 1 hour ago. That is final."
)


@pytest.fixture
def support(database, clock):
    client = Client()
    client.force_login(member_of("Support"))
    return client


def press(client, page, operation):
    """Send the page's form of buttons."""
    form = re.search(r'<form class="usher-operations".*?</form>', page.text, re.S)[0]
    fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))
    reason = re.search(r"<textarea.*?>(.*?)</textarea>", form, re.S)[1] or "Settled"
    return client.post(f"{ORDERS}operate/", fields | {"operation": operation, "reason": reason})


def test_the_api_and_the_advice_say_what_a_release_leads_to_and_why(api, held):
    ticket = f"tickets/{held(25).ticket_id}"
    assert api.get(f"{ticket}/forecast/?action=release-hold").json() == {
        "status": "CLOSED",
        "finished": True,
        "known": True,
        "summary": CLOSES,
    }
    assert api.get(f"{ticket}/diagnosis/").json()["next_step"].endswith(CLOSES)
    assert "will stay BOOKED" in api.get(f"{ticket}/forecast/").json()["summary"]
    refused = api.get(f"{ticket}/forecast/?action=take")
    assert "given as provider" in refused.json()["summary"]
    for query, status in (("action=fly", 404), ("action=", 400), ("acton=hold", 400)):
        assert api.get(f"{ticket}/forecast/?{query}").status_code == status


def test_advice_for_a_paused_order_foresees_both_of_its_buttons(held):
    order = held(25)
    controls.control("pause", {order.ticket_id: 1}, Actor("test"), "Looking into it")
    advice = client_for(member_of("Support")).get(f"tickets/{order.ticket_id}/diagnosis/")
    assert "“Release hold” and “Resume”, this order will be CLOSED" in advice.json()["next_step"]


def test_only_what_the_user_may_call_is_foreseen(api, held):
    ticket, user = f"tickets/{held(25).ticket_id}", member_of()
    assert client_for(user).get(f"{ticket}/forecast/").status_code == 403
    user.user_permissions.add(Permission.objects.get(codename="view_ticket"))
    reader = client_for(user)
    assert reader.get(f"{ticket}/forecast/").status_code == 200
    assert reader.get(f"{ticket}/forecast/?action=release-hold").status_code == 403
    assert "CLOSED" not in reader.get(f"{ticket}/diagnosis/").json()["next_step"]
    assert api.get(f"{ticket}/forecast/?action=expire-booking").status_code == 403


def test_a_button_with_consequences_asks_first(usher, support, held):
    order = held(25)
    page = support.get(f"{ORDERS}{order.pk}/change/")
    assert CLOSES in page.text

    asking = press(support, page, "action-release-hold")
    assert CLOSES in asking.text and fresh(order).on_hold

    done = press(support, asking, "action-release-hold")
    assert done["Location"] == f"{ORDERS}{order.pk}/change/"
    assert ticket_of(order).notes.latest("pk").arguments == {"reason": "Settled"}
    usher.run()
    assert usher.statuses(order) == ["BOOKED", "CLOSED"]


def test_a_button_with_none_acts_at_once(usher, support, shop):
    order = shop.assigned()
    for operation in ("action-hold", "action-release-hold", "note", "action-cancel"):
        page = support.get(f"{ORDERS}{order.pk}/change/")
        assert press(support, page, operation).status_code == 302
    assert usher.statuses(order)[-1] == "CLOSED"


def test_a_bulk_action_is_counted_first_for_as_long_as_there_is_time(
    support, shop, held, monkeypatch
):
    orders = [held(24), held(24), held(1), shop.assigned(), shop.assigned()]
    do(orders[-1], "hold")
    chosen = {"action": "action-release-hold", "_selected_action": [each.pk for each in orders]}
    page = support.post(ORDERS, chosen).text
    for count in (
        "2 will be CLOSED.",
        "1 will be PENDING.",
        "1 will stay ASSIGNED.",
        "1 will be left",
    ):
        assert count in page

    monkeypatch.setattr("tickets.simulation.forecast.asking._tally_seconds", lambda: -1)
    page = support.post(ORDERS, chosen).text
    assert "1 will be CLOSED." in page and "For 4 others it is not known" in page


def test_a_list_makes_no_forecast(support, api, held, monkeypatch):
    held(25)
    monkeypatch.delattr(rehearsal, "run")
    assert support.get(ORDERS).status_code == api.get("tickets/").status_code == 200
