"""Staff can have a failed call made at once, and are told when it will not be."""

import pytest
from django.contrib.messages import INFO, SUCCESS, WARNING, get_messages
from django.test import Client
from django.urls import reverse

from handlers.runtime import call_notes
from tests.codegen import build, long
from tests.support.backend import member_of
from tests.support.databases import on_sqlite
from tests.support.payments import FINISH, QUEUE, calling
from tickets.diagnosis.facts import Facts
from tickets.engine import controls
from tickets.engine.actors import Actor
from tickets.models import Ticket

PAID = (200, {"receipt": "r-1"}, {})


@pytest.fixture
def press(usher):
    """Gives the level and the text of each message."""
    user = member_of("Support")

    def press(operation, *tickets):
        client = Client()
        client.force_login(user)
        stays = ",".join(f"{each.pk}:{usher.ticket(each).stay}" for each in tickets)
        form = {"operation": operation, "tickets": stays, "reason": "Mended"}
        response = client.post(reverse("admin:tickets_ticket_operate"), form)
        return [(each.level, each.message) for each in get_messages(response.wsgi_request)]

    return press


@pytest.fixture
def failing(payments, usher):
    """A ticket whose charge has failed once."""
    payments.answer_with(lambda request: 503)
    payments.handler(calling("charge"), FINISH)
    [ticket] = payments.start()
    usher.run()
    return ticket


def test_it_makes_the_call_at_once_and_only_once(payments, usher, press, failing):
    payments.answer_with(lambda request: PAID)
    assert [press("retry-call", failing)[0][0] for _ in range(2)] == [SUCCESS, WARNING]
    usher.run()
    assert (payments.statuses(), len(payments.service.requests)) == (["DONE"], 2)
    assert failing.notes.count() == 1


@on_sqlite
def test_it_uses_up_no_retry(payments, usher, press, failing):
    for _ in range(4):
        press("retry-call", failing)
        usher.run()
    assert (payments.statuses(), len(payments.service.requests)) == (["OPEN"], 5)
    usher.skip(minutes=1)
    assert len(payments.service.requests) == 7


@on_sqlite
def test_it_is_not_called_done_since_the_call_may_fail_again(payments, press, failing):
    [(level, text)] = press("retry-call", failing)
    assert (level, "will be tried" in text, "done" in text) == (SUCCESS, True, False)


@on_sqlite
def test_the_button_is_there_if_the_advice_names_it(payments, usher, failing, client, monkeypatch):
    read = Facts.of

    def slowly(*args):
        facts = read(*args)
        usher.clock.advance(minutes=5)  # The retry's time comes while the page is being made.
        return facts

    monkeypatch.setattr(Facts, "of", slowly)
    client.force_login(member_of("Support"))
    page = client.get(reverse("admin:tickets_ticket_change", args=[failing.pk])).text
    assert "press “Try now”" in page and ">Try now</button>" in page


def test_a_pass_under_way_cannot_put_the_wait_back_but_a_new_attempt_can():
    name = 'call "charge"'
    waiting = {"operation": "charge", "attempts": 1, "code": "http_503", "retry_at": "2030"}
    stored = {name: call_notes.hastened(waiting)}
    assert call_notes.with_stored({name: waiting}, stored) == stored
    assert call_notes.with_reported(stored, {name: waiting}) == stored
    again = {name: stored[name] | {"attempts": 2, "retry_at": "2031"}}
    assert call_notes.with_reported(stored, again) == again


@on_sqlite
def test_a_recheck_says_that_it_tries_no_call(payments, usher, press, failing):
    [(level, text)] = press("recheck", failing)
    usher.run()
    assert (level, "Try now" in text, len(payments.service.requests)) == (INFO, True, 1)


@on_sqlite
def test_a_recheck_says_that_it_shortens_no_wait_of_the_authors(payments, usher, press):
    payments.answer_with(lambda request: 400)
    payments.handler(calling("charge", failed=(long.wait_until(long.entered_plus(999)),)), FINISH)
    [ticket] = payments.start()
    usher.run()
    assert [press(name, ticket)[0][0] for name in ("recheck", "retry-call")] == [INFO, WARNING]


@on_sqlite
def test_it_keeps_to_a_services_pause(payments, usher, press):
    payments.answer_with(lambda request: (503, {}, {"Retry-After": "600"}))
    payments.handler(calling("charge"), FINISH)
    [ticket] = payments.start()
    usher.run()
    payments.answer_with(lambda request: PAID)

    [(level, text)] = press("retry-call", ticket)
    assert (level, "until its pause is over" in text) == (INFO, True)
    usher.run()
    assert len(payments.service.requests) == 1
    [(level, text)] = press("retry-call", ticket)
    assert (level, "until its pause is over" in text) == (WARNING, True)
    usher.skip(minutes=11)
    assert payments.statuses() == ["DONE"]


@on_sqlite
def test_it_says_that_a_limited_service_is_called_in_turn(monkeypatch, request, payments, press):
    monkeypatch.setenv("USHER_SERVICE_WAREHOUSE_RATE", "1/h")
    [(level, text)] = press("retry-call", request.getfixturevalue("failing"))
    assert (level, "in its turn" in text) == (INFO, True)


@on_sqlite
def test_it_says_that_a_paused_ticket_or_queue_waits(payments, press, failing):
    controls.pause_queue(QUEUE, True, Actor("operator"), "Deploying")
    [(level, text)] = press("retry-call", failing)
    assert (level, "queue" in text) == (INFO, True)


def test_it_sends_a_delivery_but_not_one_that_is_held(payments, usher, press):
    payments.answer_with(lambda request: 503)
    send = build.block("usher_send", {"MESSAGE": "paid"})
    payments.handler(send, build.block("usher_send", {"MESSAGE": "paid"}), FINISH)
    payments.start()
    usher.run()
    first, second = deliveries = Ticket.objects.filter(type="delivery").order_by("pk")
    payments.answer_with(lambda request: 200)

    (done, _), (refused, why) = press("retry-call", first, second)
    assert (done, refused) == (SUCCESS, WARNING)
    assert f"behind the delivery of ticket {first.pk}" in why
    assert press("recheck", second)[0][0] == INFO
    usher.run()
    assert [each.status for each in deliveries.all()] == ["DELIVERED"] * 2
