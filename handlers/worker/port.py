"""The port through which a pass on a worker calls actions and makes outside calls."""

import asyncio
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from blocks.contract import Operation
from blocks.renames import renamed
from handlers import wire
from handlers.outside.calls import Allowance, Caller, idempotency_key
from handlers.record import Answer, Effects, Reply
from handlers.worker.bundling import Bundler, CallsUnderWay, Unsendable, pack

MOST_JITTER = 0.5


@dataclass(frozen=True)
class CallContext:
    """What the outside calls of one batch share."""

    caller: Caller
    operations: Mapping[str, Operation]
    installation: str
    allowance: Allowance
    report_by: float
    """When a pass that has made a call stops waiting for an action, on the event loop's clock. Its
    report must bring the answers to the backend before another pass can have the ticket."""
    on_call: Callable[[], None]
    elapsed: Callable[[], float]
    """Gives the seconds since the claim fixed the passes' clock, or a little more."""
    failed: set[str] = field(default_factory=set)
    """The operations of which a call has failed in this batch."""
    under_way: CallsUnderWay = field(default_factory=CallsUnderWay)


@dataclass(slots=True)
class WorkerPort:
    """The port of one pass. Its actions travel with those of the batch's other passes."""

    ticket: wire.Leased
    actions: Bundler[asyncio.Future[Answer]]
    outside: CallContext
    has_called: bool = False

    async def act(
        self, action: str, arguments: dict[str, Any], effects: Effects | None = None
    ) -> Answer:
        ticket, effects = self.ticket, wire.guarded(effects)
        try:
            packed = pack(wire.ActionRequest(ticket.id, action, arguments, effects, ticket.trace))
        except Unsendable as error:
            return Answer("error", "bad_arguments", f"The action cannot be sent: {error}.")
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self.actions.add(packed, answer)
        if not self.has_called:
            return await answer
        try:
            async with asyncio.timeout_at(self.outside.report_by):
                return await answer
        except TimeoutError:
            return Answer("error", "transport", "No answer came before the lease was nearly over.")

    async def call(self, operation: str, arguments: dict[str, Any], key: str) -> Reply:
        outside = self.outside
        declared = outside.operations[operation]  # The compiler has checked that it exists.
        whole_key = idempotency_key(outside.installation, self.ticket, declared, key)
        arguments = renamed(arguments, declared.arguments, flat=True)
        outside.on_call()
        first, self.has_called = not self.has_called, True
        with outside.under_way:
            reply = await outside.caller.call(
                declared, arguments, whole_key, self.ticket, outside.allowance, first=first
            )
        reply.value = renamed(reply.value, declared.result, first=True)
        if reply.result == "failed" and not reply.postponed:
            reply.elapsed = outside.elapsed()
            # Calls that fail together must not retry together. One alone keeps its declared waits.
            if operation in outside.failed:
                reply.jitter = round(random.uniform(0, MOST_JITTER), 4)
            outside.failed.add(operation)
        return reply
