"""What docs/deployment.md promises, on real processes."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import psycopg
import pytest
from django.contrib.auth.models import Group, User
from rest_framework.authtoken.models import Token

from backend.dev.client import ApiError, Client
from backend.dev.demos.declined import decline_an_order
from backend.examples.visitor import Visitor
from tests.support.databases import on_postgres
from tests.support.orders import DECLINED_QUEUE
from tests.support.outside import SECRET
from tests.support.servers import Redis
from tests.support.services import installed
from tests.support.waiting import wait_for
from tests.system.production import DEPLOY, DeployedProsody, Production, stop
from tests.system.support import ONLY_HINTS, wait_until_returned
from tickets.engine import claims, keys, watchdog
from tickets.models import Pass, Queue, Ticket

pytestmark = on_postgres


@pytest.fixture(scope="module")
def xmpp():
    with installed(DeployedProsody) as server:
        server.check_config()
        yield server


@pytest.fixture
def site(database, redis_server, xmpp, tmp_path):
    """Nothing runs yet. The key serves DECLINED alone."""
    application = User.objects.create_user("application")
    application.groups.add(Group.objects.get(name="Application"))
    needs = Queue.objects.get(name=DECLINED_QUEUE).active.capabilities
    _, secret = keys.create_key("worker", queues=[DECLINED_QUEUE], capabilities=needs)
    with Production(tmp_path, database, redis_server, xmpp) as production:
        production.grant(Token.objects.create(user=application).key, secret)
        yield production
    print(production.log.read_text())  # Shown when the test fails.


def run_tool(postgres, name, *arguments):
    return subprocess.check_output([postgres.program.with_name(name), *arguments], text=True)


def test_restarts_under_load_lose_no_pass_and_fail_none(site, shop):
    site.web_env |= ONLY_HINTS | {"USHER_BATCH_SIZE": "2", "USHER_LOCK_TIMEOUT_SECONDS": "60"}
    site.worker_env |= ONLY_HINTS
    web, old = site.start_web(), site.start_worker(USHER_WORKER_NAME="old")
    orders = []

    def work_until(condition):
        """Through the web too, so a request that is dropped fails the test."""

        def one_more():
            order = site.api.book({"id": shop.service.pk}, "client")
            site.api.act(order, {"id": shop.providers[0].pk}, "take", "decline")
            orders.extend([order["ticket"], shop.declined().ticket_id, shop.declined().ticket_id])
            return condition()

        wait_for(one_more, timeout=90)

    def passes_by(name, more=3):
        before = Pass.objects.filter(worker=name).count()
        return lambda: Pass.objects.filter(worker=name).count() >= before + more

    @contextmanager
    def action_in_flight():
        """A worker's action waits in the web, for a row of history that is taken meanwhile."""
        with psycopg.connect(site.database) as locker:
            Queue.objects.update(paused=True)
            orders.append(shop.declined().ticket_id)
            locker.execute(
                "INSERT INTO tickets_move (ticket_id, stay, target, action, actor, at)"
                " SELECT id, stay + 1, '', '', '', now() FROM tickets_ticket WHERE id = %s",
                orders[-1:],
            )
            Queue.objects.update(paused=False)
            work_until(lambda: site.rows("SELECT FROM pg_locks WHERE NOT granted"))
            yield
            locker.rollback()

    work_until(passes_by("old"))
    with ThreadPoolExecutor() as systemd:
        with action_in_flight():
            restart = systemd.submit(lambda: (stop(web), site.start_web()))
            site.wait_for_log("Handling signal: term")
        work_until(restart.done)
    assert restart.result()[0] == 0
    with action_in_flight():
        old.terminate()
        new = site.start_worker(USHER_WORKER_NAME="new")
        site.wait_for_log("Worker new serves")
    work_until(passes_by("new"))
    work_until(lambda: old.poll() is not None)
    wait_for(lambda: not Ticket.objects.filter(status="DECLINED").exists(), timeout=60)

    assert (old.returncode, stop(new)) == (0, 0)
    passes = Pass.objects.values_list("ticket", "ending", "count")
    assert sorted(passes) == [(ticket, "moved", 1) for ticket in sorted(orders)]
    assert "failed" not in site.log.read_text()


def test_a_worker_that_lacks_a_block_says_so_and_a_newer_one_takes_over(site, tmp_path):
    (tmp_path / "older.py").write_text(
        "from blocks.catalogue import CATALOGUE\ndel CATALOGUE['usher_reason']"
    )
    site.web_env["DEFERRED_TICKET_RECHECK_SECONDS"] = "2"
    site.start_web()
    old = site.start_worker(USHER_OPERATIONS="older", PYTHONPATH=str(tmp_path))
    order = decline_an_order(site.api)
    wait_for(lambda: site.api.passes(order), timeout=90)
    why = site.api.request("GET", f"tickets/{order['ticket']}/diagnosis/")
    assert stop(old) == 0
    for said in (site.log.read_text(), why["summary"]):
        assert "worker may be too old" in said
        assert "usher_reason" in said
    site.start_worker()
    wait_until_returned(site.api, order)


def test_a_dump_taken_with_work_in_flight_is_restored_and_finishes_it(
    site, shop, postgres, settings, monkeypatch
):
    tool = partial(run_tool, postgres)
    settings.USHER_LEASE_SECONDS = 1
    monkeypatch.setattr(watchdog, "limit", lambda: 60)  # Or so short a lease would set it.
    tickets = [shop.declined().ticket_id for _ in range(4)]
    assert len(claims.claim(DECLINED_QUEUE, 2).tickets) == 2
    dump = site.folder / "usher.dump"
    tool("pg_dump", "--format=custom", f"--file={dump}", site.database)
    lost = shop.declined()

    site.database = site.web_env["DATABASE_URL"] = postgres.create_database("restored")
    tool("pg_restore", "--single-transaction", "--no-owner", f"--dbname={site.database}", dump)
    tool("psql", "--quiet", f"--file={DEPLOY / 'after-restore.sql'}", site.database)
    assert site.rows("SELECT count(*) FROM tickets_ticket WHERE lease <> ''") == [(2,)]
    site.start_web(), site.start_worker()

    order = decline_an_order(site.api)
    assert order["id"] > lost.pk and order["ticket"] > lost.ticket_id
    for ticket in (*tickets, order["ticket"]):
        wait_until_returned(site.api, {"ticket": ticket})


def test_no_secret_reaches_a_log_or_a_row_even_when_everything_fails(site, postgres, xmpp, service):
    key, secret = keys.create_key("everything")
    keys.grant_everything(key)
    User.objects.create_superuser("admin", password="the-right-password")
    wrong = "the-wrong-secret"
    site.web_env["USHER_SUBSCRIPTIONS"] = "shop=service_request:DECLINED"
    site.worker_env |= {
        "USHER_HANDLER_KEY": secret,
        "USHER_LOG_LEVEL": "DEBUG",
        "USHER_DESTINATION_SHOP_URL": f"{service.url}/hooks?token=the-hooks-query",
        "USHER_DESTINATION_SHOP_SECRET": SECRET,
        "USHER_DESTINATION_SHOP_TOKEN": "the-hooks-token",
    }
    service.answer = lambda request: 500

    with installed(Redis) as broker:
        site.start_web()
        refused = site.start_worker(
            USHER_HANDLER_KEY=f"prefix.{wrong}", USHER_XMPP_WORKER_PASSWORD=wrong
        )
        site.start_worker(USHER_BROKER_URL=broker.url, INTERVAL_TIME_BD_REQ="1")
        order = decline_an_order(site.api, withdrawn=True)
        site.wait_for_log("http_500")
        assert refused.wait(60) == 1
        login = Visitor(site.api).submit("/admin/login/", username="admin", password=wrong)
        assert "correct username and password" in login.html
        with pytest.raises(ApiError, match="401"):
            Client(site.url, wrong).history(order)
        broker.kill()
        decline_an_order(site.api)
        site.wait_for_log("roker")

    dump = run_tool(postgres, "pg_dump", site.database)
    # A fault that is no outage, so that a traceback is logged with the password in hand.
    with psycopg.connect(site.database, autocommit=True) as connection:
        connection.execute("DROP TABLE axes_accessattempt CASCADE")
    Visitor(site.api).submit("/admin/login/", username="admin", password="the-right-password")
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        name = site.database.rpartition("/")[2]
        connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
        connection.execute(end, [name])
    with pytest.raises(ApiError, match="503"):
        site.api.history(order)
    Visitor(site.api).submit("/admin/login/", username="admin", password="the-right-password")
    failed = site.usher("migrate")
    assert failed.returncode == 1
    site.close()

    logs = site.log.read_text() + failed.stderr + xmpp.log.read_text()
    assert "Traceback" in logs and "http_500" in dump
    for each in (
        site.web_env["USHER_SECRET_KEY"],
        postgres.password,
        broker.url.split(":")[2].partition("@")[0],
        xmpp.env["USHER_XMPP_BACKEND_PASSWORD"],
        xmpp.env["USHER_XMPP_WORKER_PASSWORD"],
        secret.partition(".")[2],
        SECRET.removeprefix("whsec_"),
        *(wrong, "the-right-password", "the-hooks-query", "the-hooks-token"),
    ):
        assert each not in logs
        assert each not in dump
    assert site.token not in logs
    assert dump.count(site.token) == 1  # In its own row, where the admin shows it.


def test_a_secret_key_and_a_database_are_all_that_the_deployment_checks_need(site):
    site.web_env = {name: site.web_env[name] for name in ("USHER_SECRET_KEY", "DATABASE_URL")}
    assert "no issues (0 silenced)" in site.usher("check", "--deploy").stdout
    assert site.start_web(USHER_SECRET_KEY="").wait(60) != 0
    assert "SECRET_KEY" in site.log.read_text()
