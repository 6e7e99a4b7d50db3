"""Fixtures for tests of the backend in this process."""

import json

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client

from handlers.xmpp import publisher
from tests.support.orders import Shop
from tickets.engine import keys, tokens
from tickets.testing.kit import Kit, stopped_clock
from tickets.testing.worker import InProcessWorker


@pytest.fixture
def clock():
    """Time stands still until the test moves it."""
    with stopped_clock() as stopped:
        yield stopped


@pytest.fixture
def usher(database, clock):
    """The public test kit, on our own databases."""
    return Kit(clock)


@pytest.fixture
def hints(monkeypatch):
    """The hints that commits have handed to the XMPP publisher."""
    sent = []
    monkeypatch.setattr(publisher, "publish", sent.extend)
    return sent


@pytest.fixture
def shop(database):
    return Shop()


@pytest.fixture
def worker(database):
    return InProcessWorker()


class JsonClient:
    def __init__(self, authorization, root="/api/v1/"):
        self._client = Client(headers={"Authorization": authorization} if authorization else {})
        self._root = root

    def request(self, method, path, body=None, **headers):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        url = path if "://" in path else self._root + path
        return self._client.generic(method, url, data, "application/json", headers=headers)

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, body=None, **headers):
        return self.request("POST", path, body, **headers)

    def patch(self, path, body):
        return self.request("PATCH", path, body)


def member_of(*groups, name=None):
    """A staff user, whose password is their name."""
    name = name or "-".join(groups).lower().replace(" ", "-") or "nobody"
    user = User.objects.create_user(name, password=name, is_staff=True)
    user.groups.set([Group.objects.get(name=group) for group in groups])
    return user


def client_for(user):
    return JsonClient(f"Token {tokens.create_token(user, 'test')[1]}")


def client_with_key(secret):
    return JsonClient(f"Api-Key {secret}", "/api/v1/handler/")


@pytest.fixture
def api(database):
    """The application API, as the host application."""
    return client_for(member_of("Application"))


@pytest.fixture
def handler_api(database):
    """The handler API, with a key that may do everything."""
    key, secret = keys.create_key("everything")
    keys.grant_everything(key)
    return client_with_key(secret)
