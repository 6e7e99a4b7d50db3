"""People, passes, crashes, lost wakeups and the clock, in any order."""

from contextlib import suppress
from itertools import pairwise
from unittest import mock

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from backend.orders.models import Order
from tests.support.leases import Lease
from tests.support.orders import Shop, do, fresh
from tickets import Refused, Stale
from tickets.engine import wakes
from tickets.models import Ticket, Wake

# Written out, so that a wrong declaration cannot vouch for itself.
LEGAL = {
    None: {"create": "BOOKED"},
    "BOOKED": {
        "open-offer-round": "PENDING",
        "expire-booking": "CLOSED",
        "take": "ASSIGNED",
        "cancel": "CLOSED",
    },
    "PENDING": {"expire-offer-round": "BOOKED", "take": "ASSIGNED", "cancel": "CLOSED"},
    "ASSIGNED": {
        "decline": "DECLINED",
        "release-provider": "DECLINED",
        "start": "PROCESS",
        "cancel": "CLOSED",
    },
    "DECLINED": {
        "return-declined-to-booked": "BOOKED",
        "close-declined": "CLOSED",
        "cancel": "CLOSED",
    },
    "PROCESS": {"complete": "DONE", "release-provider": "DECLINED"},
    "DONE": {"close-done": "CLOSED", "write-off": "CLOSED"},
}
HANDLER_ACTIONS = {
    "BOOKED": "open-offer-round",
    "PENDING": "expire-offer-round",
    "DECLINED": "return-declined-to-booked",
    "DONE": "close-done",
}
statuses = st.sampled_from(sorted(HANDLER_ACTIONS))
which = st.integers(0, 3)


def test_no_order_of_events_breaks_a_rule(database, clock, worker, handler_api):
    seen = set()

    class Orders(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            Order.objects.all().delete()
            Ticket.objects.all().delete()
            Wake.objects.all().delete()
            shop = self.shop = Shop()
            self.orders = [shop.booked(), shop.assigned(), shop.declined(), shop.done()]
            self.leases = []

        def attempt(self, order, action, **arguments):
            with suppress(Refused, Stale):
                do(self.orders[order], action, **arguments)

        @rule(
            order=which,
            actions=st.sampled_from(
                ["take", "turn-down", "take decline", "start", "start complete"]
            ),
            provider=st.integers(0, 1),
        )
        def a_provider_acts(self, order, actions, provider):
            for action in actions.split():
                self.attempt(order, action, provider=self.shop.providers[provider].pk)

        @rule(
            order=which,
            action=st.sampled_from(
                ["hold", "release-hold", "release-provider", "cancel", "write-off"]
            ),
        )
        def staff_act(self, order, action):
            self.attempt(order, action, reason="because")

        @rule(order=which)
        def the_client_pays(self, order):
            self.attempt(order, "pay")

        @rule(active=st.booleans(), lost=st.booleans())
        def the_service_changes(self, active, lost):
            with mock.patch.object(wakes, "_apply", mock.Mock() if lost else wakes._apply):
                self.shop.set_active(active)

        @rule(status=statuses)
        def a_worker_runs(self, status):
            worker.run_batch(f"service_request:{status}")

        @rule(status=statuses)
        def a_worker_claims_and_freezes(self, status):
            self.leases.append((Lease(handler_api, f"service_request:{status}"), status))

        @rule()
        def a_frozen_worker_goes_on(self):
            if self.leases:
                lease, status = self.leases.pop(0)
                if lease.ids:
                    lease.act(HANDLER_ACTIONS[status])
                    lease.defer(600)

        @rule(seconds=st.sampled_from([1, 61, 121, 3601, 86401]))
        def time_passes(self, seconds):
            clock.advance(seconds=seconds)

        @invariant()
        def every_order_is_sound(self):
            orders = Order.objects.select_related("ticket")
            for order in orders.prefetch_related("ticket__moves", "offers", "declines"):
                ticket = order.ticket
                moves = sorted(ticket.moves.all(), key=lambda move: move.stay)
                assert all(LEGAL[move.source][move.action] == move.target for move in moves)
                assert all(a.target == b.source for a, b in pairwise(moves))
                assert (moves[-1].target, len(moves)) == (ticket.status, ticket.stay)
                seen.update(move.action for move in moves)

                takers = [move.arguments["provider"] for move in moves if move.action == "take"]
                gone = {decline.provider_id for decline in order.declines.all()}
                assert len(set(takers)) == len(takers) and len(set(takers) - gone) <= 1
                if ticket.status in ("BOOKED", "PENDING"):
                    assert order.provider_id is None
                elif ticket.status != "CLOSED":
                    assert order.provider_id == takers[-1]
                offers = sum(offer.state == "open" for offer in order.offers.all())
                assert offers == order.open_offers and (not offers or ticket.status == "PENDING")

                assert moves[-1].action != "close-done" or order.paid
                assert ticket.status not in HANDLER_ACTIONS or ticket.due_at is not None

        def teardown(self):
            """With no hint at all, reconciliation and the clock end all that handlers can end."""
            for minutes in (3, 3, 3000, 3000, 3000):
                clock.advance(minutes=minutes)
                worker.drain()
            self.every_order_is_sound()
            for order in map(fresh, self.orders):
                waits_for_people = order.ticket.status in ("ASSIGNED", "PROCESS")
                unpaid = order.ticket.status == "DONE" and not order.paid
                assert (
                    order.ticket.status == "CLOSED" or waits_for_people or unpaid or order.on_hold
                )

    options = settings(
        max_examples=15,
        stateful_step_count=30,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(7)(Orders), settings=options)
    assert {"open-offer-round", "expire-offer-round", "return-declined-to-booked"} <= seen
