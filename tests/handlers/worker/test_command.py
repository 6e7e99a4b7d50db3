"""`usher-worker` as real processes."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from handlers.supervisor import python
from handlers.wire import Hint
from handlers.worker.cli import main
from handlers.xmpp import publisher
from tests.handlers.worker.support import KEY, QUEUE, Backend, Web
from tests.handlers.xmpp.support import Router
from tests.support.servers import HOST, Redis, free_port
from tests.support.services import installed
from tests.support.start_method import starting_by
from tests.support.waiting import wait_for

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


class Worker:
    def __init__(self, folder, url, processes=2, **env):
        self._log = folder / "worker.log"
        env = {
            **{name: value for name, value in os.environ.items() if not name.startswith("USHER_")},
            "USHER_URL": url,
            "USHER_HANDLER_KEY": KEY,
            "USHER_BROKER_URL": f"filesystem://{folder}/broker",
            "USHER_LOG_LEVEL": "debug",
            "INTERVAL_TIME_BD_REQ": "3600",
            "CELERY_BROKER_URL": "memory://",
            **env,
        }
        with self._log.open("w") as log:
            command = python("handlers.worker", "--concurrency", str(processes))
            self.process = subprocess.Popen(command, env=env, stdout=log, stderr=log)

    def log(self):
        return self._log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.wait(60)
        print(self.log())
        assert KEY not in self.log()


def descendants(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [each for child in children for each in (int(child), *descendants(child))]


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@on_linux
def test_it_waits_for_the_backend_drains_a_backlog_without_xmpp_and_leaves_cleanly(tmp_path):
    backend = Backend(batch=10)
    backend.decline(*range(200))
    web = Web(backend)
    with Worker(tmp_path, web.url) as worker:
        wait_for(lambda: "Waiting for the backend" in worker.log())
        with web:
            wait_for(lambda: len(backend.records()) == 200)
            family = descendants(worker.process.pid)
            worker.process.send_signal(signal.SIGINT)
            assert worker.process.wait(60) == 0
    assert len(family) == 3
    assert not any(map(is_alive, family))
    assert backend.heartbeats[-1].leaving
    assert worker.log().count(": moved;") == 200
    assert "Traceback" not in worker.log()


@on_linux
def test_it_outlives_redis_and_celery_and_leaves_no_orphan_when_killed(tmp_path, monkeypatch):
    backend = Backend()

    def decline(ticket):
        backend.decline(ticket)
        publisher.publish([Hint("ticket.changed", QUEUE, (ticket,))])

    with (
        installed(Redis) as redis,
        Router() as router,
        Web(backend) as web,
        Worker(tmp_path, web.url, USHER_BROKER_URL=redis.url, **router.env) as worker,
        contextlib.closing(publisher),
    ):
        for name, value in router.env.items():
            monkeypatch.setenv(name, value)
        wait_for(lambda: "XMPP: connected" in worker.log() and "serves" in worker.log())
        decline(1)
        wait_for(lambda: 1 in backend.records())

        redis.kill()
        decline(2)
        wait_for(lambda: "Waiting for the broker" in worker.log())
        redis.start()
        wait_for(lambda: 2 in backend.records(), timeout=60)

        family = descendants(worker.process.pid)
        os.kill(family[0], signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, family)))
        decline(3)
        wait_for(lambda: 3 in backend.records(), timeout=60)

        family = descendants(worker.process.pid)
        worker.process.kill()
        wait_for(lambda: not any(map(is_alive, family)))
    redis_password = redis.url.split(":")[2].partition("@")[0]
    assert "PendingDeprecationWarning" not in worker.log()
    assert redis_password not in worker.log()
    assert router.env["USHER_XMPP_WORKER_PASSWORD"] not in worker.log()


@on_linux
def test_pool_processes_killed_while_idle_are_replaced(tmp_path):
    backend = Backend()
    backend.decline(1)
    with Web(backend) as web, Worker(tmp_path, web.url, INTERVAL_TIME_BD_REQ="0.2") as worker:
        wait_for(backend.records)
        beats = len(backend.heartbeats)
        wait_for(lambda: len(backend.heartbeats) > beats + 1)
        for pid in descendants(worker.process.pid)[1:]:
            os.kill(pid, signal.SIGKILL)
        backend.decline(2)
        wait_for(lambda: 2 in backend.records())


@on_linux
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_where_billiard_does_not_fork_a_spawned_pool_drains_and_logs_in_our_form(tmp_path, method):
    backend = Backend(batch=10)
    backend.decline(*range(30))
    env = starting_by(method) | {"USHER_LOG_FORMAT": "json", "DJANGO_SETTINGS_MODULE": "not.here"}
    with Web(backend) as web, Worker(tmp_path, web.url, **env) as worker:
        wait_for(lambda: len(backend.records()) == 30, timeout=60)
        commands = [
            Path(f"/proc/{pid}/cmdline").read_text() for pid in descendants(worker.process.pid)
        ]
    assert sum("from billiard.spawn import" in each for each in commands) == 2
    lines = [json.loads(line) for line in worker.log().splitlines()]
    assert sum(line.get("ending") == "moved" for line in lines) == 30
    assert [line for line in lines if line["level"] == "ERROR"] == []
    assert worker.process.returncode == 0


def test_it_drains_through_redis_over_tls(tmp_path):
    backend = Backend()
    backend.decline(1)
    with installed(Redis, tls=HOST) as redis, Web(backend) as web:
        env = {"USHER_BROKER_URL": redis.tls_url, "SSL_CERT_FILE": str(redis.certificate)}
        with Worker(tmp_path, web.url, **env):
            wait_for(backend.records, timeout=60)
    assert backend.records()[1].ending == "moved"


def test_a_stop_during_a_batch_waits_for_that_batch(tmp_path):
    backend, stopping = Backend(), threading.Event()
    answer = backend.answer

    def slowly(path, body):
        if path == "actions/":
            stopping.wait(60)
        return answer(path, body)

    backend.answer = slowly
    backend.decline(1)
    with Web(backend) as web, Worker(tmp_path, web.url) as worker:
        wait_for(lambda: "versions" in backend.calls)
        worker.process.terminate()
        wait_for(lambda: "Warm shutdown" in worker.log())
        stopping.set()
        assert worker.process.wait(60) == 0
    assert backend.records()[1].ending == "moved"
    assert "did not stop" not in worker.log()


def test_a_wrong_key_ends_it_with_a_message(tmp_path):
    with Web(Backend(), key="another") as web, Worker(tmp_path, web.url) as worker:
        assert worker.process.wait(60) == 1
    assert "refused USHER_HANDLER_KEY: No such key." in worker.log()
    assert "Traceback" not in worker.log()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("USHER_URL", ""),
        ("USHER_URL", "localhost:8000"),
        ("USHER_URL", "http://me:hush@localhost"),
        ("USHER_HANDLER_KEY", "hush\nhush"),
        ("USHER_BROKER_URL", "amqp://me:hush@localhost"),
        ("USHER_BROKER_URL", "redis://:hush@localhost:port"),
        ("USHER_BROKER_URL", "filesystem://relative"),
        ("USHER_BROKER_URL", "filesystem:///dev/null/folder"),
        ("INTERVAL_TIME_BD_REQ", "nan"),
        ("INTERVAL_TIME_BD_REQ", "30s"),
        ("USHER_LOG_LEVEL", "loud"),
        ("--queue", "DECLINED"),
        ("--concurrency", "0"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_shown(name, value, tmp_path, monkeypatch):
    monkeypatch.setattr("handlers.worker.logs.configure", lambda level: None)
    monkeypatch.setenv("USHER_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("USHER_HANDLER_KEY", "hush")
    monkeypatch.setenv("USHER_BROKER_URL", f"filesystem://{tmp_path}")
    monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match=name) as ended:
        main([name, value] if name.startswith("--") else [])
    assert "hush" not in str(ended.value)
