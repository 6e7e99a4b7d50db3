"""Which kept-alive connection may carry another request.

A service that tires of an idle connection may write `408` on it before it closes it. aiohttp asks
only whether a connection is open, so the next call would take those bytes for its answer.

This leans on `should_close` and `force_close` of aiohttp's protocol.
"""

import select
from typing import Any
from weakref import WeakSet

import aiohttp
from aiohttp.connector import Connection


class Connector(aiohttp.TCPConnector):
    """Passes over a connection on which anything has arrived since its last answer."""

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
            if _is_quiet(connection):
                return connection
            connection.close()


def retire(protocol: Any) -> None:
    """Have a connection carry no more requests, even if it is back in the pool already."""
    protocol.force_close()


def _is_quiet(connection: Connection) -> bool:
    protocol, transport = connection.protocol, connection.transport
    if protocol is None or transport is None or protocol.should_close:
        return False
    # The loop has read nothing if it was busy, or was not running between two batches.
    if (socket := transport.get_extra_info("socket")) is None:
        return False
    waiting = select.poll()
    waiting.register(socket, select.POLLIN)
    return not waiting.poll(0)
