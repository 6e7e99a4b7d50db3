import pytest

from handlers.xmpp import publisher
from tests.handlers.xmpp.support import Ear, Router
from tests.support.servers import Prosody
from tests.support.services import installed


@pytest.fixture(scope="module", params=["router", "prosody", "prosody with TLS"])
def running_server(request):
    kind = request.param
    with Router() if kind == "router" else installed(Prosody, tls="TLS" in kind) as server:
        yield server


@pytest.fixture
def server(running_server, monkeypatch):
    """Each XMPP server in turn, with this process's publisher pointed at it."""
    publisher.close()
    for name, value in running_server.env.items():
        monkeypatch.setenv(name, value)
    yield running_server
    publisher.close()


@pytest.fixture
def ear(server):
    with Ear(server.env) as ear:
        ear.wait_until_online()
        yield ear
