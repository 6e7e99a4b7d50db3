"""Connections that are kept alive, on which a service says something that nobody has asked."""

import asyncio

import pytest
from yarl import URL

from handlers.outside.http import Client
from tests.support import servers

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
TIMEOUT = b"HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n"


def three_calls(monkeypatch, *, answers=(), after_first=None):
    """Their statuses, and for each request that arrived, the number of its connection."""
    monkeypatch.setattr("handlers.outside.http.KEEP_ALIVE_SECONDS", 60)
    writers, arrived, answers = [], [], list(answers)

    async def serve(reader, writer):
        writers.append(writer)
        while line := await reader.readline():
            if line == b"\r\n":
                arrived.append(writers.index(writer))
                writer.write(answers.pop(0) if answers else OK)

    async def run():
        client, statuses = Client(), []
        async with await asyncio.start_server(serve, servers.HOST, 0) as server:
            url = URL(f"http://{servers.HOST}:{server.sockets[0].getsockname()[1]}/")
            try:
                for number in range(3):
                    statuses.append((await client.request("POST", url, {}, None, read=True)).status)
                    if after_first and number == 0:
                        await after_first(writers[0])
            finally:
                await client.close()
                for writer in writers:
                    writer.close()
        return statuses

    return asyncio.run(run()), arrived


@pytest.mark.parametrize("turns", [0, 5], ids=["unread", "read"])
@pytest.mark.parametrize("closes", [True, False], ids=["closed", "lingering"])
def test_a_connection_is_dropped_if_it_spoke_while_idle_by_way_of_aiohttps_should_close(
    monkeypatch, turns, closes
):
    async def time_out(writer):
        writer.write(TIMEOUT)
        if closes:
            writer.write_eof()
        for _ in range(turns):
            await asyncio.sleep(0)

    assert three_calls(monkeypatch, after_first=time_out) == ([200] * 3, [0, 1, 1])


def test_a_408_that_crosses_a_request_ends_its_connection_by_way_of_aiohttps_force_close(
    monkeypatch,
):
    assert three_calls(monkeypatch, answers=[OK, TIMEOUT]) == ([200, 408, 200], [0, 0, 1])
