import secrets
import threading

import celery
import pytest

from handlers.worker import marks
from handlers.worker.broker import Broker
from handlers.worker.settings import WorkerSettings
from tests.support.servers import Redis
from tests.support.services import installed
from tests.support.waiting import wait_for


@pytest.fixture(params=["folder", "redis"])
def new_broker(request, tmp_path, monkeypatch):
    monkeypatch.setattr(marks, "MARK_SECONDS", 60)
    url = f"filesystem://{tmp_path}"
    if request.param == "redis":
        url = request.getfixturevalue("redis_server").url
    own_key = secrets.token_hex()
    return lambda key=own_key, queues=(): Broker(WorkerSettings("http://web", key, url, queues))


def take(broker):
    """The waiting tasks, as (queue, id)."""
    tasks = []
    with broker.app.connection_for_read() as connection:
        channel = connection.default_channel
        while message := channel.basic_get(broker.app.conf.task_default_queue, no_ack=True):
            tasks.append((message.decode()[0][0], message.headers["id"]))
    return tasks


def test_wakes_merge_across_workers_until_the_task_begins(new_broker):
    one, other = new_broker(), new_broker()
    for broker in (one, other) * 20:
        broker.wake("a:A")
    [task] = take(one)
    other.begin(*task)
    one.wake("a:A")
    one.wake("a:B")
    assert [queue for queue, _ in take(one)] == ["a:A", "a:B"]


def test_reconciliation_ignores_the_mark_and_the_spare_task_dies_out(new_broker):
    broker = new_broker()
    broker.wake("a:A")
    broker.wake("a:A", force=True)
    spare, _ = take(broker)
    broker.begin(*spare)
    broker.wake("a:A")
    assert take(broker) == []


def test_the_mark_of_a_lost_task_expires(new_broker, monkeypatch):
    monkeypatch.setattr(marks, "MARK_SECONDS", 1)
    broker = new_broker()
    broker.wake("a:A")
    assert len(take(broker)) == 1
    assert len(wait_for(lambda: broker.wake("a:A") or take(broker))) == 1


def test_a_task_reaches_only_workers_with_the_same_key_and_queues(new_broker):
    new_broker(queues=("a:A", "a:B")).wake("a:A")
    assert take(new_broker(key="other", queues=("a:A", "a:B"))) == []
    assert take(new_broker(queues=("a:B",))) == []
    assert len(take(new_broker(queues=("a:B", "a:A")))) == 1


def test_racing_readers_get_each_task_whole_and_once(new_broker):
    sent, got = threading.Event(), []

    def read(broker):
        while not sent.is_set():
            got.extend(take(broker))
        got.extend(take(broker))

    readers = [threading.Thread(target=read, args=(new_broker(),)) for _ in range(2)]
    for reader in readers:
        reader.start()
    broker = new_broker()
    try:
        for number in range(50):
            broker.wake(f"a:{number:02}")
    finally:
        sent.set()
    for reader in readers:
        reader.join()
    assert sorted(queue for queue, _ in got) == [f"a:{number:02}" for number in range(50)]


@pytest.mark.parametrize(
    ("trusted", "named", "problem"),
    [(False, "127.0.0.1", "self.signed certificate"), (True, "127.0.0.2", "mismatch")],
)
def test_redis_over_tls_needs_a_trusted_certificate_for_its_address(
    monkeypatch, trusted, named, problem
):
    with installed(Redis, tls=named) as redis:
        if trusted:
            monkeypatch.setenv("SSL_CERT_FILE", str(redis.certificate))
        broker = Broker(WorkerSettings("http://web", "key", redis.tls_url))
        with pytest.raises(Exception, match=problem):
            broker.begin("a:A", "task")  # The marks have a connection of their own.
        with pytest.raises(Exception, match=problem):
            take(broker)


def test_our_app_never_becomes_the_current_one(new_broker):
    broker = new_broker()
    broker.wake("a:A")
    assert celery.current_app.main != broker.app.main
