"""The port through which a pass on a worker calls actions and makes outside calls."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from blocks.contract import Operation
from handlers import wire
from handlers.outside.calls import Caller, idempotency_key
from handlers.outside.gates import Window
from handlers.record import Answer, Effects, Reply
from handlers.worker.bundling import Bundler, Unsendable, pack


@dataclass(frozen=True)
class CallContext:
    """What the outside calls of one batch share."""

    caller: Caller
    operations: Mapping[str, Operation]
    installation: str
    window: Window
    on_call: Callable[[], None]
    elapsed: Callable[[], float]
    """Gives the seconds since the claim fixed the passes' clock, or a little more."""


@dataclass(slots=True)
class WorkerPort:
    """The port of one pass. Its actions travel with those of the batch's other passes."""

    ticket: wire.Leased
    actions: Bundler[asyncio.Future[Answer]]
    outside: CallContext

    async def act(
        self, action: str, arguments: dict[str, Any], effects: Effects | None = None
    ) -> Answer:
        ticket = self.ticket
        try:
            packed = pack(wire.ActionRequest(ticket.id, action, arguments, effects, ticket.trace))
        except Unsendable as error:
            return Answer("error", "bad_arguments", f"The action cannot be sent: {error}.")
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self.actions.add(packed, answer)
        return await answer

    async def call(self, operation: str, arguments: dict[str, Any], key: str) -> Reply:
        outside = self.outside
        declared = outside.operations[operation]  # The compiler has checked that it exists.
        whole_key = idempotency_key(outside.installation, self.ticket, declared, key)
        outside.on_call()
        reply = await outside.caller.call(
            declared, arguments, whole_key, self.ticket, outside.window
        )
        if reply.result == "failed":
            reply.elapsed = outside.elapsed()
        return reply
