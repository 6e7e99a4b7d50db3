"""Each fault is real. Beside a running `usher dev`, see tests/system/test_operations.py."""

import os
import signal
import socket
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from handlers.xmpp.client import Connection
from tests.support.backend import member_of
from tests.support.databases import connect_to, on_postgres, on_sqlite
from tests.support.orders import BOOKED_QUEUE, DECLINED_QUEUE, RETURN
from tests.support.servers import free_port
from tests.tickets.test_admin import logged_in
from tickets.declaring import registry
from tickets.declaring.types import declarations
from tickets.engine import create, keys
from tickets.models import HandlerKey, Queue, Ticket, Version
from tickets.operations import doctor
from tickets.operations.doctor import parts, queues
from tickets.testing.worker import InProcessWorker

SECRET = "hush-hush"


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("USHER_")]:
        monkeypatch.delenv(name)
    return lambda **values: [monkeypatch.setenv(*each) for each in values.items()]


def said(check):
    found = list(check())
    assert all(each.fix for each in found if each.verdict in ("FAILED", "warning"))
    text = "\n".join(f"{each.verdict}: {each.text} {each.fix}" for each in found)
    assert SECRET not in text
    return text


def failing(*options):
    with pytest.raises(CommandError) as raised:
        call_command("doctor", *options, stdout=(out := StringIO()))
    assert SECRET not in out.getvalue()
    return str(raised.value), out.getvalue()


@on_sqlite
def test_a_database_that_is_down_or_missing_fails_once(database, tmp_path):
    connect_to(f"postgres://usher:{SECRET}@127.0.0.1:{free_port()}/usher")
    summary, text = failing()
    assert summary == "1 check failed: database."
    assert "Connection refused" in text and "Fix: Start the database" in text
    assert text.count("Mend the database first") == 5

    connect_to(f"sqlite:///{tmp_path}/none.sqlite3")
    assert "There is no database at" in failing()[1]
    assert not list(tmp_path.iterdir())


@on_sqlite
def test_missing_migrations_and_wrong_settings_fail(database, variables):
    MigrationRecorder(connection).record_unapplied("orders", "0001_initial")
    variables(USHER_LEASE_SECONDS="soon", USHER_LOG_FORMAT="xml")
    summary, text = failing()
    assert summary == "2 checks failed: settings, migrations."
    assert "Not migrated: orders" in text and "Run `usher migrate`" in text
    assert "USHER_LEASE_SECONDS must be" in text and "USHER_LOG_FORMAT must be" in text


@on_postgres
def test_a_replica_and_a_wrong_password_fail(database, postgres):
    assert said(parts.database).startswith("ok: PostgreSQL")
    connection.cursor().execute("SET default_transaction_read_only = on")
    assert "is read-only" in said(parts.database)
    connect_to(database.replace(postgres.password, SECRET))
    assert "password authentication failed" in said(parts.database)


def test_a_server_that_never_answers_costs_one_time_limit(variables):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        variables(USHER_BROKER_URL=f"redis://127.0.0.1:{silent.getsockname()[1]}")
        assert "FAILED: No answer came in 0.1 s" in said(lambda: doctor._within(0.1, parts.broker))


def test_the_broker(variables, redis_server, tmp_path):
    assert said(parts.broker).startswith("not checked: USHER_BROKER_URL is not set")
    for url, expected in {
        redis_server.url: "ok: Redis",
        f"redis://:{SECRET}@127.0.0.1:{redis_server.port}": "FAILED: Redis: invalid username-pass",
        f"redis://:{SECRET}@127.0.0.1:{free_port()}": "Connection refused",
        f"amqp://me:{SECRET}@127.0.0.1": "FAILED: USHER_BROKER_URL must be",
        f"filesystem://{tmp_path}": "ok: The folder",
        f"filesystem://{tmp_path}/gone": "FAILED: Cannot write",
    }.items():
        variables(USHER_BROKER_URL=url)
        assert expected in said(parts.broker)


def test_the_xmpp_round_trip(variables, prosody):
    assert said(parts.xmpp).startswith("not checked: USHER_XMPP_HOST is not set")
    for changes, expected in [
        ({}, f"ok: A hint went from backend@localhost through 127.0.0.1:{prosody.port} to worker@"),
        ({"WORKER_PASSWORD": ""}, "not checked: The worker's account"),
        ({"WORKER_PASSWORD": SECRET}, "password of worker@localhost was refused. Register"),
        ({"BACKEND_PASSWORD": SECRET}, "password of backend@localhost was refused"),
        ({"PORT": str(free_port())}, "cannot connect"),
        ({"TLS": "on"}, "offers no TLS. Give the server a certificate"),
        ({"WORKER_JID": "worker"}, "FAILED: USHER_XMPP_WORKER_JID must look like"),
    ]:
        variables(**prosody.env | {f"USHER_XMPP_{name}": new for name, new in changes.items()})
        assert expected in said(parts.xmpp)


def test_a_server_that_logs_in_and_then_delivers_nothing_fails(variables, prosody, monkeypatch):
    def freeze_and_send(*arguments, send=Connection.send):
        prosody.process.send_signal(signal.SIGSTOP)
        os.waitpid(prosody.process.pid, os.WUNTRACED)
        send(*arguments)

    monkeypatch.setattr(Connection, "send", freeze_and_send)
    monkeypatch.setattr(parts, "ARRIVAL_SECONDS", 0.1)
    variables(**prosody.env)
    try:
        assert "did not arrive at worker@localhost. Let the server pass" in said(parts.xmpp)
    finally:
        prosody.process.send_signal(signal.SIGCONT)


@on_sqlite
def test_workers_that_are_gone_elsewhere_or_stuck(clock, shop, worker):
    assert "FAILED: No worker is live" in said(queues.workers)
    worker.schedule()
    assert said(queues.workers).startswith("ok")

    shop.declined()
    clock.advance(minutes=10)
    assert "FAILED: No worker is live" in said(queues.workers)
    InProcessWorker(keys.create_key("booked", queues=[BOOKED_QUEUE])[1], "other").schedule()
    text = said(queues.workers)
    assert f"FAILED: Tickets wait, but no worker serves: {DECLINED_QUEUE}." in text
    assert "warning: No ticket waits yet" in text

    worker.schedule()
    assert f"FAILED: {DECLINED_QUEUE} has a live worker, but no pass" in said(queues.workers)
    worker.drain()
    assert said(queues.workers).startswith("ok")


@on_sqlite
def test_workers_of_an_older_release_are_named(clock, handler_api, monkeypatch):
    monkeypatch.setattr("tickets.models.keys.RELEASE", "0.10.0")
    handler_api.post("schedule/", {"worker": "first"})
    for name, release in (("behind", "0.9.1"), ("level", "0.10.0"), ("ahead", "1.0")):
        handler_api.post("schedule/", {"worker": name, "release": release})
    assert "older release than the backend: behind (0.9.1), first (0.1.0). " in said(queues.workers)
    page = logged_in(member_of("Support")).get("/admin/tickets/worker/").text
    assert page.count("older than the backend") == 2 and "0.9.1, older" in page


@on_sqlite
def test_keys_that_are_missing_weak_or_expiring(clock, shop, variables):
    assert "FAILED: No usable key" in said(queues.keys)
    _, weak = keys.create_key("weak", queues=[DECLINED_QUEUE])
    shop.booked()
    text = said(queues.keys)
    assert "FAILED: The key 'weak' lacks order." in text
    assert "--for-handler open_service_request_declined" in text
    assert f"FAILED: Tickets wait, but no usable key reaches: {BOOKED_QUEUE}." in text

    InProcessWorker().schedule()
    assert said(queues.keys).startswith("ok")
    InProcessWorker(weak, "second").schedule()
    assert "FAILED: The key 'weak' lacks" in said(queues.keys)

    HandlerKey.objects.filter(name="weak").update(revoked=True)
    HandlerKey.objects.update(expiry_date=clock.now + timedelta(days=1))
    assert said(queues.keys).startswith("warning: The key 'test' is in use, and expires")
    for secret, expected in ((weak, "revoked or expired"), (SECRET, "not a known key")):
        variables(USHER_HANDLER_KEY=secret)
        assert f"FAILED: USHER_HANDLER_KEY is {expected}" in said(queues.keys)


@on_sqlite
def test_versions_that_the_contract_or_the_compiler_has_left_behind(database):
    Version.objects.filter(queue=BOOKED_QUEUE).update(digest="of an older compiler")
    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(registry.get("service_request").actions, RETURN)
        declarations.changed()
        try:
            text = said(queues.versions)
        finally:
            declarations.changed()
    warning, failure = text.splitlines()
    assert warning.startswith("warning: open_service_request_booked v1")
    assert failure.startswith("FAILED: open_service_request_declined v1") and RETURN in failure


@on_sqlite
def test_statuses_with_tickets_and_no_handler(shop, jobs):
    shop.assigned()
    Queue.objects.filter(name=DECLINED_QUEUE).update(active=None)
    assert said(queues.handlers).startswith("ok")

    shop.declined()
    create(jobs[0], by="test")
    declarations.remove("job")
    Ticket.objects.filter(status="ASSIGNED").update(status="RENAMED")
    text = said(queues.handlers)
    assert f"FAILED: {DECLINED_QUEUE} has 1 ticket, but no handler" in text
    assert "FAILED: job:WORKING has 1 ticket, but is no longer declared" in text
    assert "FAILED: service_request:RENAMED has 1 ticket" in text
