"""A pass's way out, in production: the handler API, and the outside."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from blocks.contract import Operation
from handlers import wire
from handlers.outside.calls import Caller, idempotency_key
from handlers.outside.gates import Window
from handlers.record import Answer, Effects, Reply
from handlers.worker.parcels import Parcels, Unsendable, pack


@dataclass(frozen=True)
class Outside:
    """What the calls of one batch share."""

    caller: Caller
    operations: Mapping[str, Operation]
    installation: str
    window: Window
    on_call: Callable[[], None]
    elapsed: Callable[[], float]
    """The seconds since the passes' clock was read, or a little more."""


@dataclass(slots=True)
class WorkerPort:
    ticket: wire.Leased
    actions: Parcels[asyncio.Future[Answer]]
    outside: Outside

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
        declared = outside.operations[operation]  # Or the workspace would not have compiled.
        whole_key = idempotency_key(outside.installation, self.ticket, declared, key)
        outside.on_call()
        reply = await outside.caller.call(
            declared, arguments, whole_key, self.ticket, outside.window
        )
        if reply.result == "failed":
            reply.elapsed = outside.elapsed()
        return reply
