import pytest

from tests.support.orders import do


@pytest.fixture
def held(usher, shop):
    """Makes a booked order that has been on hold for some hours."""

    def make(hours):
        order = shop.booked()
        do(order, "hold")
        usher.run()
        usher.clock.advance(hours=hours)
        usher.run()
        return order

    return make
