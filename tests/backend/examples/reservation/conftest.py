import pytest

from backend.dev.client import Client
from backend.examples.reservation.warehouse import Warehouse


class InProcess(Client):
    """The warehouse's client, on the application API of this process."""

    def __init__(self, api):
        self._api = api

    def request(self, method, path, body=None):
        response = self._api.request(method, path, body)
        assert response.status_code < 300, response.content
        return response.json()


@pytest.fixture
def warehouse(usher, api, monkeypatch):
    """A real server. It does as it is told at once, but the test says when it answers."""
    with Warehouse(silent=True) as server:
        server.api = InProcess(api)
        for name, value in server.variables().items():
            monkeypatch.setenv(name, value)
        yield server
