"""Put what many passes want to send at the same moment into few requests."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Generic, TypeVar

import msgspec

from handlers import wire

T = TypeVar("T")

ROOM = wire.MAX_REQUEST_BYTES - 256 * 1024
"""For a request's items; the rest is for what they share."""


class Unsendable(Exception):
    """The backend could not read this item, and would refuse the whole request for it."""


def pack(item: msgspec.Struct) -> bytes:
    try:
        packed = msgspec.json.encode(item)
        if len(packed) > ROOM:
            raise Unsendable(f"it has {len(packed):,} bytes, and at most {ROOM:,} fit")
        msgspec.json.decode(packed, type=type(item))
    except (TypeError, ValueError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        raise Unsendable(str(error)) from None
    return packed


class Parcels(Generic[T]):
    """Sends the items added in one turn of the event loop together, and waits for no others."""

    def __init__(
        self,
        tasks: asyncio.TaskGroup,
        send: Callable[[list[Any], list[T]], Coroutine[Any, Any, None]],
    ) -> None:
        """`send` gets a request's items, ready for msgspec, and the tag that came with each."""
        self._tasks, self._send = tasks, send
        self._waiting: list[tuple[bytes, T]] = []

    def add(self, packed: bytes, tag: T) -> None:
        if not self._waiting:
            # A new task starts after every pass that can run now has had its turn.
            self._tasks.create_task(self._flush())
        self._waiting.append((packed, tag))

    async def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        for parcel in _split(waiting):
            await self._send([msgspec.Raw(item) for item, _ in parcel], [tag for _, tag in parcel])


def _split(items: list[tuple[bytes, T]]) -> Iterator[list[tuple[bytes, T]]]:
    parcel: list[tuple[bytes, T]] = []
    size = 0
    for item in items:
        if parcel and (size + len(item[0]) > ROOM or len(parcel) == wire.MAX_BATCH):
            yield parcel
            parcel, size = [], 0
        parcel.append(item)
        size += len(item[0]) + 1
    yield parcel
