"""What the server answers to an open page. tests/browser has what the page does with it."""

import re

import pytest
from django.contrib.auth.models import User

from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import do
from tests.tickets.test_admin import ORDERS, QUEUE, logged_in, operate
from tickets.desk import live
from tickets.diagnosis import dashboard
from tickets.models import Queue
from tickets.simulation import forecast

pytestmark = on_sqlite
DASHBOARD = "/admin/tickets/queue/"


@pytest.fixture
def support(database, clock):
    return logged_in(member_of("Support"))


def pulse_of(page):
    return re.search(r'name="usher-pulse" content="(\w+)"', page.text)[1]


def refresh(client, url, pulse="none"):
    return client.get(url, headers={live.HEADER: pulse})


def test_a_page_is_sent_again_only_after_a_change(shop, support, clock):
    order, other = shop.booked(), shop.booked()
    own = f"{ORDERS}{order.pk}/change/"
    pulses = {url: pulse_of(support.get(url)) for url in (own, ORDERS, QUEUE)}

    def changed():
        pages = {url: refresh(support, url, pulse) for url, pulse in pulses.items()}
        new = {url: pulse_of(page) for url, page in pages.items() if page.status_code != 204}
        pulses.update(new)
        return list(new)

    assert changed() == []
    do(other, "hold")
    assert changed() == [ORDERS, QUEUE]
    operate(support, "note", order)
    assert changed() == [own, ORDERS, QUEUE]
    type(order).objects.filter(pk=order.pk).update(description="By the back door")
    assert changed() == [own]
    Queue.objects.filter(name=order.ticket.queue).update(paused=True)
    assert changed() == [own, ORDERS, QUEUE]
    clock.advance(seconds=live.AT_LEAST_EVERY_SECONDS)
    assert changed() == [own, ORDERS, QUEUE]


def test_a_refresh_neither_takes_nor_leaves_messages(shop, support):
    page = f"{ORDERS}{shop.booked().pk}/change/"
    support.post(f"{ORDERS}operate/", {"operation": "note"})
    assert "Nothing was changed" not in refresh(support, page).text
    assert refresh(support, f"{ORDERS}999/change/").status_code == 404
    assert len(support.get(page).context["messages"]) == 1


def test_a_pulse_tells_nothing_to_someone_who_may_not_look(shop, support):
    stranger = logged_in(User.objects.create_user("stranger", is_staff=True))
    for url in (f"{ORDERS}{shop.booked().pk}/change/", ORDERS, QUEUE, DASHBOARD):
        assert refresh(stranger, url, pulse_of(support.get(url))).status_code == 403


def test_a_refresh_makes_no_forecast_unless_it_is_asked_to(shop, support, monkeypatch):
    order = shop.booked()
    operate(support, "pause", order)
    page = f"{ORDERS}{order.pk}/change/"
    monkeypatch.setattr(forecast, "warnings", lambda *given, by: ["It will rain."])
    unasked, asked = refresh(support, page).text, refresh(support, page, live.ASKED).text
    assert "Work it out" in unasked and "It will rain." not in unasked
    assert "Work it out" not in asked and "It will rain." in asked


@pytest.mark.parametrize(("kept", "counts"), [(3600, 1), (0, 2)])
def test_open_dashboards_share_their_figures(shop, support, monkeypatch, kept, counts):
    counted, count = [], dashboard.figures
    monkeypatch.setattr(dashboard, "figures", lambda: counted.append(1) or count())
    monkeypatch.setattr(live, "FIGURES_KEPT_SECONDS", kept)
    monkeypatch.setattr(live, "FIGURES_KEPT_TIMES_COST", 0)
    pulse = pulse_of(support.get(DASHBOARD))
    assert refresh(support, DASHBOARD, pulse).status_code == 204
    shop.booked()
    for _ in range(3):
        refresh(support, DASHBOARD, pulse)
    assert len(counted) == counts
