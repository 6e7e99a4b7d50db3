from dataclasses import replace

import pytest

from backend.orders.ticket_types import service_request
from tests.support.jobs import declare_jobs
from tests.support.orders import RETURN
from tests.support.people import Claims
from tests.support.purchases import Purchases


@pytest.fixture
def jobs(database, clock, own_types):
    return declare_jobs()


@pytest.fixture
def orders(shop):
    """Three declined orders, of which the middle one's client is "bad"."""
    return [shop.declined(client=client) for client in ("good", "bad", "good")]


@pytest.fixture
def return_does(monkeypatch):
    """Give the return another function."""

    def install(function):
        action = replace(service_request.actions[RETURN], function=function)
        monkeypatch.setitem(service_request.actions, RETURN, action)

    return install


@pytest.fixture
def claims(database, clock, own_types):
    return Claims()


@pytest.fixture
def purchases(database, clock, own_types):
    return Purchases()
