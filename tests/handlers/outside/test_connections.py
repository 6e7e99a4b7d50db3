"""Connections that are kept alive, on which a service says something that nobody has asked."""

import asyncio
import select
import ssl
import subprocess

import aiohttp
import pytest
from yarl import URL

from handlers.outside.connections import Connector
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


@pytest.fixture
def tls_server(tmp_path):
    """OpenSSL's server, which prints what it gets and sends what it is given, and its URL."""
    key, certificate, port = tmp_path / "key.pem", tmp_path / "cert.pem", servers.free_port()
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", f"subjectAltName=IP:{servers.HOST}", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    serve = f"openssl s_server -tls1_3 -accept {servers.HOST}:{port}".split()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [*serve, "-key", key, "-cert", certificate], bufsize=0, **pipes
    ) as server:
        try:
            assert b"ACCEPT\n" in server.stdout
            trust = ssl.create_default_context(cafile=certificate)
            yield server, f"https://{servers.HOST}:{port}/", trust
        finally:
            server.kill()


# To a line "k", the server sends a key update. Like a session ticket, that is for TLS alone.
@pytest.mark.parametrize(("said", "kept"), [(b"k\n", True), (TIMEOUT, False)], ids=["tls", "http"])
def test_an_unread_record_ends_a_tls_connection_only_if_it_is_for_http(tls_server, said, kept):
    (server, url, trust), sockets = tls_server, []

    class Watched(Connector):
        async def connect(self, *arguments, **options):
            connection = await super().connect(*arguments, **options)
            sockets.append(connection.transport.get_extra_info("socket"))
            return connection

    def answer():
        assert b"\r\n" in server.stdout
        server.stdin.write(OK)

    async def run():
        async with aiohttp.ClientSession(connector=Watched(ssl=trust)) as session:
            first, _ = await asyncio.gather(session.post(url), asyncio.to_thread(answer))
            server.stdin.write(said)
            assert select.select(sockets, [], [], 30)[0]
            second, _ = await asyncio.gather(session.post(url), asyncio.to_thread(answer))
            return first.status, second.status

    assert asyncio.run(run()) == (200, 200)
    assert (sockets[0] is sockets[1]) == kept
