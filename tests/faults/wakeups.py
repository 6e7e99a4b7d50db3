"""Further logins to the suite's own Prosody, to overhear hints and to send false ones."""

import asyncio
import contextlib
import dataclasses
import secrets
import threading

from handlers.xmpp.client import Connection
from handlers.xmpp.settings import read_settings
from tests.support.waiting import wait_for


class Accounts:
    def __init__(self, prosody):
        self.backend = read_settings("backend", prosody.env)
        self.worker = read_settings("worker", prosody.env)
        password = secrets.token_hex(16)
        jid = prosody.register("stranger", password)
        self.stranger = dataclasses.replace(self.backend, jid=jid, password=password)


@contextlib.contextmanager
def logged_in(account, on_hint=None):
    """Gives a function that sends hints, and returns when Prosody has passed them on."""
    online, leaving = threading.Event(), threading.Event()
    connection = Connection(account, online.set, on_hint)
    loop = asyncio.new_event_loop()

    async def stay():
        staying = asyncio.create_task(connection.run())
        await asyncio.to_thread(leaving.wait)
        staying.cancel()

    async def send(hints):
        assert connection.writable, connection.problem
        for hint in hints:
            connection.send(hint)
        await connection.confirm()

    def run():
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(stay())

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        wait_for(online.is_set)
        yield lambda hints: asyncio.run_coroutine_threadsafe(send(hints), loop).result()
    finally:
        leaving.set()
        thread.join()
