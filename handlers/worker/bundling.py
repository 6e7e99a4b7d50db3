"""Bundling the actions or reports of many passes into few requests."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Generic, TypeVar

import msgspec

from handlers import wire

T = TypeVar("T")

MAX_ITEMS_BYTES = wire.MAX_REQUEST_BYTES - 256 * 1024
"""The most that the items of one request may take. The rest is for the fields that they share."""
LULL_SECONDS = 0.025
"""How long items wait for the next one, and so all that a neighbour's slow call costs them."""
MAX_LULLS = 10
"""How many times over they wait, while others keep coming."""


class Unsendable(Exception):
    """An action or a report for which the backend would refuse the whole request."""


def pack(item: msgspec.Struct) -> bytes:
    """Encode an action or a report. Raise `Unsendable` if the backend could not decode it."""
    try:
        packed = msgspec.json.encode(item)
        if len(packed) > MAX_ITEMS_BYTES:
            raise Unsendable(f"it has {len(packed):,} bytes, and at most {MAX_ITEMS_BYTES:,} fit")
        msgspec.json.decode(packed, type=type(item))
    except (TypeError, ValueError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        raise Unsendable(str(error)) from None
    return packed


class CallsUnderWay:
    """Counts a batch's passes that are in an outside call. Each is there inside `with`."""

    def __init__(self) -> None:
        self.count = 0
        self._all_ended = asyncio.Event()

    def __enter__(self) -> None:
        self.count += 1
        self._all_ended.clear()

    def __exit__(self, *exception: object) -> None:
        self.count -= 1
        if not self.count:
            self._all_ended.set()

    async def wait(self, seconds: float) -> None:
        """Return once there is none, or after this long."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.count:  # A pass may have gone straight on to its next call.
                    await self._all_ended.wait()


class Bundler(Generic[T]):
    """Sends together the items that are added in one turn of the event loop.

    Outside calls end one by one, and each request costs the backend a transaction. So while the
    batch has calls under way, items gather for as long as more keep coming. A lone pass never
    waits, and nothing waits past the part of the lease in which calls are made.
    """

    def __init__(
        self,
        tasks: asyncio.TaskGroup,
        send: Callable[[list[Any], list[T]], Coroutine[Any, Any, None]],
        calls: CallsUnderWay | None = None,
        *,
        one_at_a_time: bool = False,
    ) -> None:
        """`send` gets a request's items, ready for msgspec, and the tag that came with each.

        With `one_at_a_time`, items gather while a request is under way, and keep their order.
        """
        self._tasks, self._send, self._calls = tasks, send, calls
        self._sending = asyncio.Lock() if one_at_a_time else contextlib.nullcontext()
        self._waiting: list[tuple[bytes, T]] = []

    def add(self, packed: bytes, tag: T) -> None:
        """Queue an item from `pack`. Its `tag` is handed to `send` with it."""
        if not self._waiting:
            # A new task starts after every pass that can run now has had its turn.
            self._tasks.create_task(self._flush())
        self._waiting.append((packed, tag))

    async def _gather(self) -> None:
        for _ in range(MAX_LULLS):
            if not (self._calls and self._calls.count):
                return
            before = len(self._waiting)
            await self._calls.wait(LULL_SECONDS)
            if len(self._waiting) == before:
                return

    async def _flush(self) -> None:
        await self._gather()
        async with self._sending:
            waiting, self._waiting = self._waiting, []
            for bundle in _split(waiting):
                items = [msgspec.Raw(item) for item, _ in bundle]
                await self._send(items, [tag for _, tag in bundle])


def _split(items: list[tuple[bytes, T]]) -> Iterator[list[tuple[bytes, T]]]:
    """Divide items into bundles that each fit one request, in bytes and in number."""
    bundle: list[tuple[bytes, T]] = []
    size = 0
    for item in items:
        if bundle and (size + len(item[0]) > MAX_ITEMS_BYTES or len(bundle) == wire.MAX_BATCH):
            yield bundle
            bundle, size = [], 0
        bundle.append(item)
        size += len(item[0]) + 1
    yield bundle
