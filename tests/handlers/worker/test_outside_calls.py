"""Outside calls in real worker processes."""

import os
import signal

import msgspec
import pytest
from msgspec.structs import replace

from blocks.contract import TICKET_FIELDS, Action, Contract, Http, Operation, Status, TicketType
from handlers import wire
from handlers.outside.gates import MAX_CALLS
from handlers.record import Answer
from handlers.worker.cli import main
from handlers.worker.drainer import MAX_BACKGROUND_PASSES
from tests.handlers.worker.support import NOW, QUEUE, Backend, Web
from tests.handlers.worker.test_command import Worker, descendants, on_linux
from tests.support.outside import Service
from tests.support.waiting import wait_for

SHIPPING, BILLING = "shipping:OPEN", "billing:OPEN"
SERVICES = {SHIPPING: "warehouse", BILLING: "bank"}


def version(queue):
    """A handler that calls its queue's service, and then finishes."""
    finish = {"type": "usher_require", "id": "f", "fields": {"ACTION": "finish"}}
    call = {"type": "usher_call", "id": "c", "fields": {"OPERATION": "ask"}}
    root = {"type": "usher_handler", "id": "h", "fields": {"QUEUE": queue}}
    root["inputs"] = {"DO": {"block": call | {"next": {"block": finish}}}}
    ticket_type = TicketType(
        queue.partition(":")[0],
        (Status("OPEN", handled=True), Status("DONE", final=True)),
        (Action("finish", ("OPEN",), "DONE", "finish"),),
        TICKET_FIELDS,
        operations=(Operation("ask", Http(SERVICES[queue], "POST", "/"), timeout=90, key="stay"),),
    )
    workspace = msgspec.json.encode({"blocks": {"blocks": [root]}}).decode()
    return wire.Version(1, "ask", workspace, Contract((ticket_type,)), "installation")


class ThreeQueues(Backend):
    def __init__(self):
        super().__init__()
        self.calling = {SHIPPING: [], BILLING: []}

    def open(self, queue, *tickets):
        with self.lock:
            self.calling[queue] += [wire.Leased(ticket, 1, 0, {}) for ticket in tickets]

    def answer(self, path, body):
        if path in ("versions/2/", "versions/3/"):
            return 200, msgspec.json.encode(version(SHIPPING if "2" in path else BILLING))
        return super().answer(path, body)

    def _schedule(self, body):
        schedule = super()._schedule(body)
        due = {queue: 0 if tickets else None for queue, tickets in self.calling.items()}
        return replace(schedule, queues=schedule.queues | due)

    def _claims(self, body):
        asked = msgspec.json.decode(body, type=wire.ClaimRequest)
        if asked.queue == QUEUE:
            return super()._claims(body)
        due, limit = self.calling[asked.queue], min(asked.limit, self.batch)
        tickets, due[:] = due[:limit], due[limit:]
        number = 2 if asked.queue == SHIPPING else 3
        return wire.Claim(asked.queue, NOW, tickets, bool(due), "lease", 120, number)

    def _actions(self, body):
        if b"finish" not in body:
            return super()._actions(body)
        actions = msgspec.json.decode(body, type=wire.Actions).actions
        return wire.Answers([Answer("ok", moved_to="DONE") for _ in actions])


def test_a_warehouse_that_hangs_delays_no_other_queue(tmp_path, service):
    backend, backlog = ThreeQueues(), MAX_BACKGROUND_PASSES + 20
    backend.open(SHIPPING, *range(100, 100 + backlog))
    service.answer = service.hang
    with (
        Service() as bank,
        Web(backend) as web,
        Worker(
            tmp_path,
            web.url,
            processes=1,  # Of two, Celery may give every task to the same one, and leave one idle.
            INTERVAL_TIME_BD_REQ="0.2",
            USHER_SERVICE_WAREHOUSE_URL=service.url,
            USHER_SERVICE_BANK_URL=bank.url,
            USHER_LOG_LEVEL="warning",
        ),
    ):
        # The only process has taken all that it may.
        wait_for(lambda: (len(service.requests), len(backend.calling[SHIPPING])) == (MAX_CALLS, 20))
        backend.decline(1)
        backend.open(BILLING, 2)
        wait_for(lambda: backend.records().keys() == {1, 2})
        assert (len(service.requests), len(backend.calling[SHIPPING])) == (MAX_CALLS, 20)

        service.released.set()
        wait_for(lambda: len(backend.records()) == backlog + 2)
    assert {record.ending for record in backend.records().values()} == {"moved"}


@on_linux
def test_a_killed_call_is_repeated_with_its_key_and_a_stop_waits_for_it(tmp_path, service):
    backend = ThreeQueues()
    backend.open(SHIPPING, 1)
    service.answer = service.hang
    env = {"INTERVAL_TIME_BD_REQ": "0.2", "USHER_SERVICE_WAREHOUSE_URL": service.url}
    with Web(backend) as web, Worker(tmp_path, web.url, **env) as worker:
        wait_for(lambda: service.requests)
        for pid in descendants(worker.process.pid)[1:]:
            os.kill(pid, signal.SIGKILL)
        backend.open(SHIPPING, 1)  # Its lease has ended.
        wait_for(lambda: len(service.requests) == 2)

        worker.process.terminate()
        wait_for(lambda: "Waiting for outside calls" in worker.log(), timeout=6)
        service.released.set()
        assert worker.process.wait(60) == 0
    first, second = (request.headers["idempotency-key"] for request in service.requests)
    assert first == second
    assert backend.records()[1].ending == "moved"
    assert "did not stop" not in worker.log()


def test_a_module_of_operations_that_cannot_be_imported_stops_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr("handlers.worker.logs.configure", lambda level: None)
    with Web(Backend()) as web:
        monkeypatch.setenv("USHER_URL", web.url)
        monkeypatch.setenv("USHER_HANDLER_KEY", "key")
        monkeypatch.setenv("USHER_BROKER_URL", f"filesystem://{tmp_path}")
        monkeypatch.setenv("USHER_OPERATIONS", "no_such_module")
        with pytest.raises(SystemExit, match=r"USHER_OPERATIONS.*no_such_module"):
            main([])
