from itertools import count

import pytest

from backend.examples.shipping.partners import Order, Partners
from backend.examples.shipping.ticket_types import shipping
from tickets.engine import create, send_event


class Sale:
    """One order at the warehouse, and its ticket."""

    def __init__(self, usher, partners):
        self._usher, self._partners, self._ids = usher, partners, count()

    def place(self, state, **details):
        """It makes no pass yet."""
        self.order = self._partners.orders["A-1"] = Order(state, **details)
        self.ticket = create(shipping, by="shop", key="A-1")

    def becomes(self, state):
        self.order.state = state

    def send(self, event, **payload):
        return send_event(self.ticket, event, id=str(next(self._ids)), by="test", payload=payload)

    def reach(self, status):
        """Stop as the ticket enters the status, before its first pass there."""
        while (now := self.status) != status:
            assert not self.outcome
            self._usher.run(f"shipping:{now}")
            if self.status == now:
                self._usher.clock.move_to(self._usher.ticket(self.ticket).due_at)

    @property
    def status(self):
        return self._usher.ticket(self.ticket).status

    @property
    def outcome(self):
        return self._usher.ticket(self.ticket).outcome

    @property
    def ended_with(self):
        return self.ticket.moves.latest("stay").arguments

    @property
    def calls(self):
        return [each.call for each in self._partners.heard]

    def keys(self, call):
        return [each.key for each in self._partners.heard if each.call == call]


@pytest.fixture
def partners(monkeypatch):
    with Partners() as partners:
        for name, value in partners.variables().items():
            monkeypatch.setenv(name, value)
        yield partners


@pytest.fixture
def sale(usher, partners):
    return Sale(usher, partners)
