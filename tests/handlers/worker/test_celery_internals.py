"""Each private part of Celery, billiard and kombu that Usher uses, in a test that names it."""

import inspect
import logging
import os

import billiard
import billiard.pool
import celery.apps.worker
import celery.concurrency.prefork
import pytest
from kombu.asynchronous import Hub

from handlers.worker import celery_internals
from handlers.worker.broker import Broker
from handlers.worker.settings import WorkerSettings
from tests.support.waiting import wait_for


def test_celery_apps_worker_safe_say_prints_the_shutdown(monkeypatch, caplog):
    module = celery.apps.worker
    assert "safe_say(" in inspect.getsource(module._shutdown_handler)
    monkeypatch.setattr(module, "safe_say", module.safe_say)  # To be put back.
    celery_internals.send_printing_to(logging.getLogger("printed"))
    with caplog.at_level(logging.INFO, "printed"):
        module.safe_say("Warm shutdown", None)
    assert caplog.messages == ["Warm shutdown"]


def test_billiard_worker_ensure_messages_consumed_is_the_wait_at_exit(monkeypatch):
    worker = billiard.pool.Worker
    assert "self._ensure_messages_consumed(completed=" in inspect.getsource(worker.workloop)
    monkeypatch.setattr(worker, "_ensure_messages_consumed", worker._ensure_messages_consumed)
    celery_internals.exit_without_waiting_for_results()
    assert worker._ensure_messages_consumed(None, completed=1)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_celery_forked_by_multiprocessing_announces_a_fresh_interpreter(monkeypatch, method):
    variable = "FORKED_BY_MULTIPROCESSING"
    assert variable in inspect.getsource(celery.concurrency.prefork.process_initializer)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(billiard, "get_start_method", lambda: method)
    monkeypatch.setattr(billiard, "set_start_method", lambda method, force: None)
    celery_internals.prepare_for_spawning()
    assert (variable in os.environ) == (method == "spawn")


@pytest.fixture
def broker(tmp_path):
    return Broker(WorkerSettings("http://web", "key", f"filesystem://{tmp_path}"))


def test_kombu_virtual_channel_put_size_and_get(broker):
    broker.wake("a:A")
    queue = broker.app.conf.task_default_queue
    with broker.app.connection_for_read() as connection:
        channel = connection.default_channel
        assert channel.queue_declare(queue).message_count == 1
        assert channel.basic_get(queue, no_ack=True).decode()[0] == ["a:A"]
        assert channel.basic_get(queue, no_ack=True) is None


def test_kombu_transport_implements_asynchronous_and_register_with_event_loop(broker):
    broker.wake("a:A")
    received, hub = [], Hub()
    with broker.app.connection_for_read() as connection:
        assert connection.transport.implements.asynchronous
        queue = broker.app.conf.task_default_queue
        connection.default_channel.basic_consume(queue, True, received.append, "consumer")
        connection.register_with_event_loop(hub)
        wait_for(lambda: hub.fire_timers(propagate=(Exception,)) and received)
    hub.close()
    assert [message.decode()[0] for message in received] == [["a:A"]]
