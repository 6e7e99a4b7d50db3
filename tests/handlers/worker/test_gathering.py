"""A backlog of outside calls takes few requests, and a slow call holds up no other ticket."""

import asyncio
from collections import Counter
from types import SimpleNamespace

import pytest

from handlers.outside.calls import Caller, Route
from handlers.worker import bundling
from handlers.worker.api import HandlerApi
from handlers.worker.batch import Runner
from handlers.worker.drainer import MAX_BACKGROUND_PASSES, SMALLEST_CLAIM, Drainer
from tests.handlers.worker.test_outside_calls import SHIPPING, ThreeQueues


def run(backend, answer):
    """Run a batch in which `answer(ticket)` is each call. Returns each report's tickets."""

    class Scripted(Caller):
        def route(self, operation, arguments, key, ticket):
            return Route("warehouse", lambda: answer(ticket.id))

    runner = Runner(HandlerApi(backend.transport), "test", Scripted())
    asyncio.run(asyncio.wait_for(runner.run_batch(SHIPPING), 30))
    assert {record.ending for record in backend.records().values()} == {"moved"}
    return [[each.ticket for each in sent.reports] for sent in backend.reports]


@pytest.mark.parametrize("count", [1, 100])
def test_calls_that_end_one_by_one_share_requests_which_go_with_the_last(monkeypatch, count):
    monkeypatch.setattr(bundling, "LULL_SECONDS", 3600)
    backend = ThreeQueues()
    backend.open(SHIPPING, *range(count))

    async def answer(ticket):
        for _ in range(ticket):
            await asyncio.sleep(0)

    assert run(backend, answer) == [list(range(count))]
    assert backend.calls == ["claims", "actions", "reports"]


def test_no_pass_waits_for_a_neighbours_call_to_end():
    backend = ThreeQueues()
    backend.open(SHIPPING, 1, 2, 3)

    async def answer(ticket):
        while ticket == 1 and len(backend.records()) < 2:
            await asyncio.sleep(0.001)

    assert run(backend, answer) == [[2, 3], [1]]


def test_a_trickle_that_never_stops_is_sent_all_the_same():
    sizes = []

    async def send(items, tags):
        sizes.append(len(items))

    async def trickle():
        async def one_more(seconds):
            if not sizes:
                bundler.add(b"{}", None)

        async with asyncio.TaskGroup() as tasks:
            bundler = bundling.Bundler(tasks, send, SimpleNamespace(count=1, wait=one_more))
            bundler.add(b"{}", None)

    asyncio.run(trickle())
    assert sizes == [bundling.MAX_LULLS + 1]


def test_a_full_process_passes_its_task_on_once_and_then_claims_no_crumbs():
    woken, limits = [], []

    async def run_batch(queue, on_claim, on_call, limit):
        limits.append(limit)

    runner = SimpleNamespace(running=Counter(q=MAX_BACKGROUND_PASSES), run_batch=run_batch)
    broker = SimpleNamespace(begin=lambda queue, task: None, wake=woken.append)
    drainer = Drainer(broker, runner, lambda queue: None)
    drainer.drain("q", "first")
    drainer.drain("q", "second")
    assert (woken, limits) == (["q"], [])

    runner.running["q"] -= 1
    drainer.drain("q", "third")
    assert limits == [SMALLEST_CLAIM]
    drainer._loop.call_soon_threadsafe(drainer._loop.stop)
