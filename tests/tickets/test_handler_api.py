"""Each mistake gets its own clear answer, and changes nothing."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from handlers import wire
from handlers.record import Record
from tests.support.backend import JsonClient, client_with_key
from tests.support.databases import on_sqlite
from tests.support.leases import Lease
from tests.support.orders import BOOKED_QUEUE, DECLINED_QUEUE, RETURN, do
from tickets.engine import keys
from tickets.models import HandlerKey, Move, Pass, Ticket

CAN_RETURN = ["order.return_declined_to_booked"]


def key_client(queues=(DECLINED_QUEUE,), capabilities=CAN_RETURN, revoked=False, **options):
    key, secret = keys.create_key("test", queues=queues, capabilities=capabilities, **options)
    HandlerKey.objects.filter(pk=key.pk).update(revoked=revoked)
    return client_with_key(secret)


def wrong_secret():
    return client_with_key(keys.create_key("test")[1][:-2] + "!!")


def everything():
    return list(Ticket.objects.values()), Move.objects.count(), Pass.objects.count()


def yesterday():
    return timezone.now() - timedelta(days=1)


MISTAKES = {
    "no key": (lambda: JsonClient(None, "/api/v1/handler/"), RETURN, None, 401, "missing_key"),
    "wrong key": (wrong_secret, RETURN, None, 401, "invalid_key"),
    "garbled key": (lambda: client_with_key("é\0.x"), RETURN, None, 401, "invalid_key"),
    "expired key": (lambda: key_client(expires=yesterday()), RETURN, None, 401, "expired_key"),
    "revoked key": (lambda: key_client(revoked=True), RETURN, None, 401, "revoked_key"),
    "no capability": (lambda: key_client(capabilities=[]), RETURN, None, 403, "missing_capability"),
    "people's action": (key_client, "cancel", None, 403, "missing_capability"),
    "wrong queue": (lambda: key_client(queues=[BOOKED_QUEUE]), RETURN, None, 404, "stale"),
    "no queue": (lambda: key_client(queues=[]), "cancel", None, 404, "stale"),
    "unknown action": (key_client, "set-status", None, 404, "unknown_action"),
    "malformed JSON": (key_client, RETURN, b'{"stay": ', 400, "malformed_json"),
    "not UTF-8": (key_client, RETURN, b'{"lease": "\xff"}', 400, "malformed_json"),
    "deep JSON": (key_client, RETURN, b'{"arguments":' * 99_999, 400, "malformed_json"),
    "not an object": (key_client, RETURN, [1], 400, "bad_request"),
    "mistyped fence": (key_client, RETURN, {"stey": 1}, 400, "bad_request"),
    "extra argument": (key_client, RETURN, {"arguments": {"to": "X"}}, 400, "bad_arguments"),
    "huge": (key_client, RETURN, b" " * (wire.MAX_REQUEST_BYTES + 1), 413, "too_large"),
}


def test_each_mistake_has_its_own_answer_and_changes_nothing(shop):
    order = shop.declined()
    before = everything()
    for name, (client, action, body, status, code) in MISTAKES.items():
        response = client().post(f"tickets/{order.ticket_id}/actions/{action}/", body)
        assert (name, response.status_code, response.json()["code"]) == (name, status, code)
        assert response.json()["detail"]
        assert everything() == before


def test_a_refusal_is_409_with_its_code(shop, handler_api):
    order = shop.declined()
    shop.set_active(False)
    response = handler_api.post(f"tickets/{order.ticket_id}/actions/{RETURN}/")
    assert (response.status_code, response.json()["code"]) == (409, "service_unavailable")


def test_a_missing_capability_is_403_even_when_the_ticket_has_moved(shop):
    order = shop.declined()
    do(order, RETURN)
    response = key_client(capabilities=[]).post(f"tickets/{order.ticket_id}/actions/{RETURN}/")
    assert response.status_code == 403


def test_a_context_is_given_only_inside_the_keys_queues(shop):
    client, inside, outside = key_client(), shop.declined(), shop.booked()
    context = client.get(f"tickets/{inside.ticket_id}/context/").json()
    assert context["ticket"]["type"] == "service_request"
    assert context["order"]["provider"] == shop.providers[0].pk
    for ticket in (outside.ticket_id, 999, 10**30):
        for response in (
            client.get(f"tickets/{ticket}/context/"),
            client.post(f"tickets/{ticket}/actions/{RETURN}/"),
        ):
            assert (response.status_code, response.json()["code"]) == (404, "stale")


def test_a_key_claims_schedules_and_reads_versions_only_in_its_queues(shop, handler_api):
    shop.declined()
    lease, stranger = Lease(handler_api), key_client(queues=[BOOKED_QUEUE])
    for response in (
        stranger.post("claims/", {"queue": DECLINED_QUEUE}),
        stranger.post("schedule/", {"worker": "w", "queues": [DECLINED_QUEUE]}),
    ):
        assert (response.status_code, response.json()["code"]) == (403, "wrong_queue")
    assert stranger.get(f"versions/{lease.claim.version}/").status_code == 404
    lease._client = stranger
    assert lease.act(RETURN) == [("stale", "stale")]
    with pytest.raises(AssertionError, match="wrong_queue"):
        lease.report(Record("moved"))


@on_sqlite
def test_tokens_and_keys_do_not_stand_in_for_each_other(shop, api):
    order, (_, secret) = shop.declined(), keys.create_key("test", queues=[DECLINED_QUEUE])
    assert api.get(f"handler/tickets/{order.ticket_id}/context/").status_code == 401
    assert JsonClient(f"Api-Key {secret}").get(f"orders/{order.pk}/").status_code == 401


@on_sqlite
def test_a_batch_may_name_a_ticket_once(shop, handler_api):
    shop.declined()
    lease = Lease(handler_api)
    lease.ids *= 2
    with pytest.raises(AssertionError, match="at most one action"):
        lease.act(RETURN)


@on_sqlite
def test_keys_create_prints_the_secret_alone_and_grants_what_a_handler_needs(database):
    out = StringIO()
    arguments = ["--name", "w", "--for-handler", "open_service_request_declined"]
    call_command("keys", "create", *arguments, stdout=out, stderr=StringIO())
    key = keys.find_key(out.getvalue().removesuffix("\n"))
    assert key.queues == [DECLINED_QUEUE]
    assert key.capabilities == ["order.close_declined", *CAN_RETURN]
    assert isinstance(key.pk, int)


@on_sqlite
@pytest.mark.parametrize(
    ("option", "typo", "meant"),
    [
        ("--queue", "service_request:declined", "service_request:"),
        ("--capability", "order.close_decline", "order.close_declined"),
        ("--for-handler", "open_service_request_decline", "open_service_request_declined"),
    ],
)
def test_keys_create_names_a_typo_and_makes_no_key(database, option, typo, meant):
    with pytest.raises(CommandError, match=f"Did you mean '{meant}"):
        call_command("keys", "create", "--name", "w", option, typo)
    assert not HandlerKey.objects.exists()


def test_a_key_cannot_report_on_a_stay_in_another_queue(shop, handler_api):
    shop.declined()
    lease, other = Lease(handler_api), shop.booked()
    lease.claim.tickets[0].id, lease.claim.tickets[0].stay = other.ticket_id, 1
    lease.defer(5, reason="planted")
    assert not Pass.objects.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_may_have_a_byte_order_mark(shop, handler_api, api, encoding):
    order = shop.declined()
    body = '{"arguments": {}}'.encode(encoding)
    assert handler_api.post(f"tickets/{order.ticket_id}/actions/{RETURN}/", body).status_code == 200
    assert api.post("services/", '{"name": "Café"}'.encode(encoding)).json()["name"] == "Café"
