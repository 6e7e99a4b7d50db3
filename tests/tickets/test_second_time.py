"""A form that is sent twice acts once, and an action with nothing to do claims nothing."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.utils import timezone

from backend.orders.models import Service
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.orders import do, fresh
from tests.tickets.test_admin import ORDERS, QUEUE, logged_in, operate, said
from tickets.desk import operations
from tickets.engine import controls
from tickets.forms import once
from tickets.models import ApplicationToken, HandlerKey, Note, Receipt
from tickets.operations.pruning import prune

KEYS = "/admin/tickets/handlerkey/"
AGAIN = "was carried out then. Nothing was done again."


@pytest.fixture
def root(database):
    return logged_in(User.objects.create_superuser("root"))


def mark_of(client, url):
    """The hidden field that a browser would send from this page."""
    page = client.get(url).text
    marks = re.findall(rf'name="{once.FIELD}" value="([^"]+)"', page)
    assert len(marks) == page.count('method="post"')
    return {once.FIELD: marks[0]}


def notes():
    return list(
        Note.objects.exclude(action="publish").order_by("pk").values_list("text", flat=True)
    )


@on_sqlite
def test_a_note_is_added_once_for_each_page_and_text(shop, root):
    order = shop.booked()
    page = f"{ORDERS}{order.pk}/change/"
    first, second = mark_of(root, page), mark_of(root, page)
    assert not Receipt.objects.exists()

    operate(root, "note", order, reason="Rang", next=page, **first)
    repeat = operate(root, "note", order, reason="Rang", next=page, **first)
    assert repeat.redirect_chain == [(page, 302)]
    assert [AGAIN in each for each in said(repeat)] == [True]
    assert notes() == ["Rang"]

    operate(root, "note", order, reason="Wrote", next=page, **first)  # After Back.
    operate(root, "note", order, reason="Rang", next=page, **second)
    for _ in range(2):
        operate(root, "note", order, reason="From a program")
    assert notes() == ["Rang", "Wrote", "Rang", "From a program", "From a program"]


def test_a_form_that_did_nothing_can_be_sent_again(shop, root, monkeypatch):
    order, mark = shop.booked(), mark_of(root, ORDERS)
    assert "It is not paused." in said(operate(root, "resume", order, **mark))[0]
    operate(root, "pause", order)

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(controls, "control", lambda *given: 1 / 0)
        operate(root, "resume", order, **mark)
    assert "/login/" in operate(Client(), "resume", order, **mark).redirect_chain[0][0]

    assert "Resume: done" in said(operate(root, "resume", order, **mark))[0]


@on_sqlite
def test_a_repeat_does_not_call_a_part_the_whole(shop, root):
    held, free, mark = shop.booked(), shop.booked(), mark_of(root, ORDERS)
    do(held, "hold")
    operate(root, "action-release-hold", held, free, **mark)
    do(held, "hold")

    [answer] = said(operate(root, "action-release-hold", held, free, **mark))
    assert "only part of it" in answer and fresh(held).on_hold


@on_sqlite
def test_an_old_page_does_not_pause_a_queue_again(shop, root):
    pause = {"operation": "pause", "reason": "Outage", **mark_of(root, QUEUE)}
    root.post(QUEUE, pause)
    root.post(QUEUE, {"operation": "resume", "reason": "Over"}, follow=True)
    assert AGAIN in said(root.post(QUEUE, pause, follow=True))[0]
    assert notes() == ["Outage", "Over"]


@pytest.mark.parametrize("model", [HandlerKey, ApplicationToken, Service])
@on_sqlite
def test_an_add_form_adds_one_row(root, model):
    url = f"/admin/{model._meta.app_label}/{model._meta.model_name}/add/"
    form = {"user": User.objects.get(username="root").pk, **mark_of(root, url)}
    for _ in range(2):
        assert root.post(url, form).context["errors"]
    root.post(url, form | {"name": "nights"}, follow=True)
    repeat = root.post(url, form | {"name": "nights"}, follow=True)
    assert AGAIN in said(repeat)[0] and "usher-secret" not in repeat.text
    assert model.objects.filter(name="nights").count() == 1


@on_sqlite
def test_a_key_is_rotated_once_and_revoked_once(root):
    key, _ = HandlerKey.objects.create_key(name="nights")
    form = {"action": "rotate", "_selected_action": key.pk, **mark_of(root, KEYS)}
    assert "usher-secret" in root.post(KEYS, form).text
    assert "rotate the new key" in said(root.post(KEYS, form, follow=True))[0]
    assert HandlerKey.objects.filter(name="nights").count() == 2

    revoke = {"action": "revoke", "_selected_action": key.pk}
    assert "is revoked." in said(root.post(KEYS, revoke, follow=True))[0]
    assert "was revoked already" in said(root.post(KEYS, revoke, follow=True))[0]


def test_a_sending_that_meets_the_first_waits_for_its_outcome(shop, settings, monkeypatch):
    settings.USHER_LOCK_TIMEOUT_SECONDS = 120
    order, user = shop.booked(), member_of("Support")
    one, other = logged_in(user), logged_in(user)
    mark, began, waits = mark_of(one, ORDERS), threading.Event(), threading.Event()
    control, real = controls.control, once.time

    def slow_control(*given):
        began.set()
        assert waits.wait(120)
        return control(*given)

    def sleep(seconds):
        waits.set()
        real.sleep(seconds)

    def send(client):
        # The test client's `context` would mix the two threads' templates.
        try:
            return operate(client, "note", order, reason="Rang", **mark).text
        finally:
            connection.close()

    monkeypatch.setattr(controls, "control", slow_control)
    monkeypatch.setattr(once, "time", SimpleNamespace(sleep=sleep, monotonic=real.monotonic))
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(send, one)
        assert began.wait(120)
        second = pool.submit(send, other)
        assert "Add note: done" in first.result() and AGAIN in second.result()
    assert notes() == ["Rang"]


@on_sqlite
def test_a_sending_that_was_cut_off_is_neither_repeated_nor_called_done(shop, root, settings):
    order, mark = shop.booked(), mark_of(root, ORDERS)
    operate(root, "note", order, **mark)
    Receipt.objects.update(state=Receipt.State.BEGUN)
    settings.USHER_LOCK_TIMEOUT_SECONDS = 0.1
    assert "or was cut off" in said(operate(root, "note", order, **mark))[0]
    assert len(notes()) == 1


@on_sqlite
def test_receipts_are_pruned_after_thirty_days(shop, root):
    operate(root, "note", shop.booked(), **mark_of(root, ORDERS))
    for days, left in ((29, 1), (31, 0)):
        Receipt.objects.update(at=timezone.now() - timedelta(days=days))
        list(prune(timedelta(0), timedelta(0), dry_run=False))
        assert Receipt.objects.count() == left


@on_sqlite
def test_an_action_with_nothing_to_do_says_so_and_writes_no_line(shop, root):
    held, free = shop.booked(), shop.booked()
    do(held, "hold", reason="Fraud")

    [answer] = said(operate(root, "action-hold", held))
    assert answer.startswith(f"Hold: not done for {held}. It is on hold already.")
    assert said(operate(root, "action-release-hold", held, free, reason="Cleared")) == [
        f"Release hold: done for {held}.",
        f"Release hold: not done for {free}. It is not on hold.",
    ]
    assert [do(free, name) for name in ("release-hold", "pay", "pay")] == ["BOOKED"] * 3
    lines = list(Note.objects.exclude(ticket=None).order_by("pk").values_list("ticket", "action"))
    assert lines == [
        (held.ticket_id, "hold"),
        (held.ticket_id, "release-hold"),
        (free.ticket_id, "pay"),
    ]


def reason_in(page):
    return re.search(r'id="usher-reason"[^>]*>([^<]*)<', page.text)[1]


@on_sqlite
def test_a_confirmation_has_the_mark_of_its_list_and_acts_once_though_the_ticket_moved(shop, root):
    order, mark = shop.booked(), mark_of(root, ORDERS)
    asked = root.post(ORDERS, {"action": "note", "_selected_action": order.pk, **mark})
    assert f'value="{mark[once.FIELD]}"' in asked.text
    operate(root, "note", order, reason="Rang", **mark)
    shop.by_provider(order, "take")
    assert (
        AGAIN
        in said(
            operate(root, "note", fresh(order), reason="Rang", next="/admin/orders/order/", **mark)
        )[0]
    )
    assert notes().count("Rang") == 1


@on_sqlite
def test_the_reason_of_a_refused_form_comes_back_once_and_on_its_own_page(shop, root):
    order, other = shop.booked(), shop.booked()
    page, mark = f"{ORDERS}{order.pk}/change/", mark_of(root, ORDERS)
    assert reason_in(operate(root, "resume", order, reason="<b>", next=page, **mark)) == "&lt;b&gt;"
    assert reason_in(root.get(page)) == ""
    assert (
        reason_in(root.post(QUEUE, {"operation": "resume", "reason": "Over", **mark}, follow=True))
        == "Over"
    )

    operate(root, "resume", order, other, reason="Both", next=ORDERS, **mark)
    assert reason_in(root.get(page)) == ""
    assert reason_in(root.post(ORDERS, {"action": "note", "_selected_action": other.pk})) == "Both"
    assert reason_in(operate(root, "note", order, next=page, **mark)) == ""


@on_sqlite
def test_a_view_that_fails_after_a_commit_is_not_run_again(shop, root, monkeypatch):
    order, mark = shop.booked(), mark_of(root, ORDERS)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(operations, "tell", lambda *given: 1 / 0)
        operate(root, "note", order, reason="Rang", **mark)
    assert "only part of it" in said(operate(root, "note", order, reason="Rang", **mark))[0]
    assert notes() == ["Rang"]
