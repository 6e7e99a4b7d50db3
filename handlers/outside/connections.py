"""Which kept-alive connection may carry another request.

A service that tires of an idle connection may write `408` on it before it closes it. aiohttp asks
only whether a connection is open, so the next call would take those bytes for its answer.

This leans on `should_close` and `force_close` of aiohttp's protocol.
"""

import asyncio
import select
from typing import Any
from weakref import WeakSet

import aiohttp
from aiohttp.connector import Connection

READING_TURNS = 3
"""How often a TLS connection is looked at. The loop reads what waits within two of its turns."""


class Connector(aiohttp.TCPConnector):
    """Passes over a connection on which the service has written since its last answer."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._used: WeakSet[Any] = WeakSet()

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        while True:
            connection = await super().connect(*arguments, **options)
            # A new one may well have something to read, such as the end of TLS's handshake.
            if connection.protocol not in self._used:
                self._used.add(connection.protocol)
                return connection
            is_quiet = False
            try:
                is_quiet = await _is_quiet(connection)
            finally:
                if not is_quiet:
                    connection.close()
            if is_quiet:
                return connection


def retire(protocol: Any) -> None:
    """Have a connection carry no more requests, even if it is back in the pool already."""
    protocol.force_close()


async def _is_quiet(connection: Connection) -> bool:
    for _ in range(READING_TURNS):
        protocol, transport = connection.protocol, connection.transport
        if protocol is None or transport is None or protocol.should_close or transport.is_closing():
            return False
        # The loop has read nothing if it was busy, or was not running between two batches.
        if (socket := transport.get_extra_info("socket")) is None:
            return False
        waiting = select.poll()
        waiting.register(socket, select.POLLIN)
        if not waiting.poll(0):
            return True
        if transport.get_extra_info("ssl_object") is None:
            return False
        # Only reading tells an answer from a record of TLS's own, such as a session ticket.
        await asyncio.sleep(0)
    return False
