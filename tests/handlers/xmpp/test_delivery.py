"""Publisher to listener, through our router and through Prosody."""

import signal
import subprocess
import sys

import pytest

from handlers.wire import Hint
from handlers.xmpp import client, publisher, stanza
from tests.handlers.xmpp.support import Ear
from tests.support.waiting import wait_for

HINT = Hint("ticket.changed", "service_request:DECLINED", (7,))


def run_python(code):
    prelude = "from handlers.wire import Hint\nfrom handlers.xmpp.publisher import *\n"
    # From 3.12, Python warns of any fork beside a thread, which one test does on purpose.
    command = [sys.executable, "-W", "ignore:This process:DeprecationWarning", "-c", prelude + code]
    done = subprocess.run(command, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_hint_reaches_every_listener(server, ear):
    with Ear(server.env) as other:
        other.wait_until_online()
        publisher.publish([HINT])
        wait_for(lambda: ear.hints and other.hints)
    assert ear.hints == other.hints == [HINT]


def test_a_storm_is_merged_and_its_last_hint_arrives(ear):
    for ticket in range(5000):
        publisher.publish([Hint("ticket.changed", "a:A", (ticket,))])
    publisher.publish([HINT])
    wait_for(lambda: HINT in ear.hints)
    assert 1 < len(ear.hints) < 1000


def test_a_hint_that_xml_cannot_carry_harms_no_other(ear):
    publisher.publish([Hint("ticket.changed", "a:\0"), HINT])
    assert wait_for(lambda: ear.hints) == [HINT]


def test_a_worker_cannot_speak_as_the_backend(server, ear):
    to = server.env["USHER_XMPP_WORKER_JID"]
    forged = stanza.write(Hint("ticket.changed", "forged:A"), to)
    ear.send_raw(forged.replace("<message", '<message from="backend@localhost/web"'))
    ear.send_raw(forged)
    publisher.publish([HINT])
    assert wait_for(lambda: ear.hints) == [HINT]


def test_a_wrong_password_is_named_and_not_logged(server, caplog):
    caplog.set_level("DEBUG")
    with Ear(server.env | {"USHER_XMPP_WORKER_PASSWORD": "not-this-one"}) as ear:
        problem = wait_for(lambda: ear.connection.problem)
    assert (problem, ear.logins) == ("the password of worker@localhost was refused", 0)
    assert "not-this-one" not in caplog.text


def test_tls_is_neither_skipped_nor_taken_on_trust(server):
    with Ear(server.env | {"USHER_XMPP_TLS": "on", "USHER_XMPP_CA_FILE": ""}) as ear:
        problem = wait_for(lambda: ear.connection.problem)
    has_tls = "USHER_XMPP_CA_FILE" in server.env
    assert ("certificate is not trusted" if has_tls else "offers no TLS") in problem
    assert ear.logins == 0


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_both_sides_come_back_after_the_server_does(server, ear, ending):
    publisher.publish([HINT])
    wait_for(lambda: ear.hints)
    getattr(server, ending)()
    publisher.publish([HINT])
    server.start()
    wait_for(lambda: ear.logins == 2)
    wait_for(lambda: publisher.publish([Hint("ticket.moved", "a:A")]) or "a:A" in ear.queues())


def test_a_stalled_server_is_noticed_and_holds_up_no_publisher(server, monkeypatch):
    monkeypatch.setattr(client, "PING_EVERY_SECONDS", 0.05)
    with Ear(server.env) as ear:
        ear.wait_until_online()
        monkeypatch.setattr(client, "PING_WITHIN_SECONDS", 0.3)
        server.process.send_signal(signal.SIGSTOP)
        try:
            publisher.publish([HINT])
            assert wait_for(lambda: ear.connection.problem) == "the server does not answer"
        finally:
            monkeypatch.setattr(client, "PING_WITHIN_SECONDS", 10)
            server.process.send_signal(signal.SIGCONT)
        wait_for(lambda: ear.logins >= 2)


def test_a_short_command_sends_its_hints_before_it_exits(ear, monkeypatch):
    monkeypatch.setenv("USHER_XMPP_HOST", "localhost")
    run_python("publish([Hint('ticket.changed', 'a:A')])")
    assert wait_for(ear.queues) == ["a:A"]


def test_parent_and_child_both_publish_after_a_fork(ear):
    run_python(
        "import os\n"
        "connect()\n"
        "if child := os.fork():\n"
        "    os.waitpid(child, 0)\n"
        "publish([Hint('ticket.changed', 'a:PARENT' if child else 'a:CHILD')])"
    )
    wait_for(lambda: len(ear.hints) == 2)
    assert ear.queues() == ["a:CHILD", "a:PARENT"]


def test_wrong_settings_are_logged_once_and_fail_no_request(monkeypatch, caplog):
    publisher.close()
    monkeypatch.setenv("USHER_XMPP_HOST", "127.0.0.1")
    monkeypatch.delenv("USHER_XMPP_BACKEND_JID", raising=False)
    publisher.publish([HINT])
    publisher.publish([HINT])
    publisher.close()
    assert caplog.text.count("USHER_XMPP_BACKEND_JID") == 1
