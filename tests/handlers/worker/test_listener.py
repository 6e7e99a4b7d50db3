import asyncio
import threading

from handlers.wire import Hint
from handlers.worker.api import HandlerApi
from handlers.worker.listener import Listener
from handlers.worker.settings import WorkerSettings
from tests.handlers.worker.support import QUEUE, Backend


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


def listen(backend, wake, story):
    async def main():
        settings = WorkerSettings("http://web", "key", "redis://broker", interval=3600)
        listener = Listener(settings, HandlerApi(backend.transport), wake)
        running = asyncio.create_task(listener.run())
        await until(lambda: backend.heartbeats)
        await story(listener)
        assert not running.done()

    asyncio.run(main())


def test_a_broker_that_hangs_does_not_stop_the_listener_and_hints_merge_meanwhile():
    backend, back, wakes = Backend(), threading.Event(), []

    def wake(queue, force):
        wakes.append((queue, force))
        back.wait(30)

    async def story(listener):
        listener.on_hint(Hint("ticket.changed", QUEUE))
        await until(lambda: wakes)
        for _ in range(100):
            listener.on_hint(Hint("ticket.changed", QUEUE))
        await until(lambda: len(backend.heartbeats) > 1)
        back.set()
        await until(lambda: len(wakes) > 1)

    listen(backend, wake, story)
    assert wakes == [(QUEUE, False)] * 2


def test_a_task_that_could_not_be_sent_is_made_up_for_long_before_the_interval():
    backend, wakes = Backend(), []

    def wake(queue, force):
        wakes.append(force)
        if len(wakes) == 1:
            raise ConnectionError

    async def story(listener):
        backend.decline(1)
        listener.on_hint(Hint("ticket.changed", QUEUE))
        await until(lambda: len(wakes) > 1)

    listen(backend, wake, story)
    assert wakes[:2] == [False, True]
