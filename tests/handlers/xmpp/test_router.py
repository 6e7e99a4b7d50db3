import os
import socket
import subprocess

import pytest

from handlers.supervisor import python
from tests.handlers.xmpp.support import Router

OPEN = (
    b'<stream:stream xmlns="jabber:client" xmlns:stream="http://etherx.jabber.org/streams"'
    b' to="localhost" version="1.0">'
)


@pytest.fixture(scope="module")
def router():
    with Router() as server:
        yield server


@pytest.mark.parametrize(
    ("sent", "condition"),
    [
        (OPEN + b'<message to="worker@localhost"/>', b"not-authorized"),
        (OPEN + b'<auth xmlns="urn:ietf:params:xml:ns:xmpp-sasl">?</auth>', b"not-authorized"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]>' + OPEN, b"restricted-xml"),
        (b"GET / HTTP/1.1\r\n\r\n", b"not-well-formed"),
        (OPEN + b"<a>" * 100, b"policy-violation"),
        (OPEN + b"<a>" + b"x" * 10_000, b"policy-violation"),
    ],
    ids=["no login", "bad login", "entities", "not XML", "too deep", "too long"],
)
def test_bad_input_ends_the_connection_with_its_reason(router, sent, condition):
    with socket.create_connection(("127.0.0.1", router.port), timeout=30) as connection:
        connection.sendall(sent)
        assert condition in connection.makefile("rb").read()
    assert router.log.read_text() == ""


@pytest.mark.parametrize(
    ("change", "message"),
    [({}, "address already in use"), ({"USHER_XMPP_TLS": "on"}, "has no TLS")],
)
def test_a_router_that_cannot_start_says_why(router, change, message):
    env = os.environ | router.env | change
    done = subprocess.run(python("backend.dev.router"), env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
