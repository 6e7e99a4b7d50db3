"""One winner, and no write under a lease that has gone."""

from functools import partial

from handlers.record import Record
from tests.support.backend import client_with_key
from tests.support.leases import Lease, together
from tests.support.orders import (
    CLOSE,
    RETURN,
    do,
    moves_of,
    passes_of,
    status_of,
    ticket_of,
)
from tickets import TicketError
from tickets.engine import keys

STALE = [("stale", "stale")]


def test_twenty_racing_returns_and_closes_have_one_winner(shop):
    key, secret = keys.create_key("racer")
    keys.grant_everything(key)
    for _ in range(3):
        order = shop.declined()
        paths = [f"tickets/{order.ticket_id}/actions/{name}/" for name in (RETURN, CLOSE) * 10]
        answers = together(*(partial(client_with_key(secret).post, path) for path in paths))
        assert sorted(answer.status_code for answer in answers) == [200] + [404] * 19
        assert {a.json()["code"] for a in answers if a.status_code == 404} == {"stale"}
        [winner] = [a.json()["status"] for a in answers if a.status_code == 200]
        assert moves_of(order)[3:] == [("DECLINED", winner)]


def test_racing_providers_have_one_winner(shop):
    order, providers = shop.booked(), [shop.provider(f"Provider {n}") for n in range(8)]

    def take(provider):
        try:
            return do(order, "take", provider=provider.pk) and provider
        except TicketError:
            return None

    [winner] = filter(None, together(*(partial(take, provider) for provider in providers)))
    order.refresh_from_db()
    assert order.provider == winner
    assert moves_of(order)[1:] == [("BOOKED", "ASSIGNED")]


def test_racing_claims_never_share_a_ticket(shop):
    key, secret = keys.create_key("racer")
    keys.grant_everything(key)
    tickets = [shop.declined().ticket_id for _ in range(12)]
    leases = together(*(partial(Lease, client_with_key(secret), limit=3) for _ in range(6)))
    assert sorted(pk for lease in leases for pk in lease.ids) == tickets


def test_a_worker_paused_past_its_lease_cannot_write(shop, handler_api, clock):
    order = shop.declined()
    paused = Lease(handler_api)
    clock.advance(seconds=paused.claim.lease_seconds)
    assert paused.act(RETURN) == STALE
    assert status_of(order) == "DECLINED"


def test_nor_can_it_after_the_order_has_been_declined_again(shop, handler_api, worker, clock):
    order = shop.declined()
    paused = Lease(handler_api)
    clock.advance(seconds=paused.claim.lease_seconds)
    worker.drain(paused.claim.queue)
    shop.by_provider(order, "take", "decline", provider=1)
    current = Lease(handler_api)
    before = ticket_of(order)

    assert paused.act(CLOSE) == STALE
    paused.defer(9999)

    after = ticket_of(order)
    assert (after.status, after.lease, after.due_at) == ("DECLINED", before.lease, before.due_at)
    assert current.act(RETURN) == [("ok", "")]


def test_a_lease_of_an_earlier_stay_is_stale_before_it_expires(shop, handler_api, clock):
    order = shop.declined()
    early = Lease(handler_api)
    do(order, RETURN)
    shop.by_provider(order, "take", "decline", provider=1)
    assert early.act(CLOSE) == STALE
    early.defer(9999)
    assert ticket_of(order).due_at == clock.now


def test_a_stay_or_a_lease_fences_a_single_action(shop, handler_api):
    order = shop.declined()
    path = f"tickets/{order.ticket_id}/actions/{RETURN}/"
    lease = Lease(handler_api).claim.lease
    for fence in ({"stay": order.ticket.stay - 1}, {"lease": "other"}, {"lease": ""}):
        response = handler_api.post(path, fence)
        assert (response.status_code, response.json()["code"]) == (404, "stale")
    assert handler_api.post(path, {"stay": order.ticket.stay, "lease": lease}).status_code == 200


def test_the_report_after_a_move_is_recorded_and_changes_no_ticket(shop, handler_api, clock):
    order = shop.declined()
    lease = Lease(handler_api)
    lease.act(RETURN)
    lease.report(Record("moved"))
    assert [(row.ending, row.stay) for row in passes_of(order)] == [("moved", 3)]
    ticket = ticket_of(order)
    assert (ticket.status, ticket.due_at, ticket.last_ending) == ("BOOKED", clock.now, "")
