"""One attempt at an outside call, of whatever kind. It always ends in a `Reply`."""

import asyncio
import contextlib
import hashlib
import logging
import traceback
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from copy import deepcopy
from functools import partial
from typing import Any

import msgspec

from blocks.contract import Operation
from handlers import wire
from handlers.outside import functions, http, results, webhooks
from handlers.outside.deliveries import DELIVER, Envelope
from handlers.outside.errors import DeclaredError, Failure, Postponed
from handlers.outside.gates import Gate, Window
from handlers.record import Reply

logger = logging.getLogger("usher.worker")

MAX_RETRY_AFTER_SECONDS = 86400.0


def idempotency_key(
    installation: str, ticket: wire.Leased, operation: Operation, part: str
) -> str | None:
    """The key that an outside call carries, or None if its operation declares none.

    `part` is the key given in the block. Other systems remember these keys, so the way that they
    are made may never change.
    """
    if operation.key is None:
        return None
    stay = ticket.stay if operation.key == "stay" else None
    named = msgspec.json.encode([installation, ticket.id, stay, operation.name, part])
    return str(uuid.UUID(bytes=hashlib.sha256(named).digest()[:16], version=4))


class Caller:
    """Makes the outside calls of one process."""

    def __init__(self) -> None:
        self._client = http.Client()
        self._gates: dict[str, Gate] = defaultdict(Gate)
        self._users = 0

    @contextlib.asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        """Wrap a batch's calls. When the last batch leaves, connections and gates are dropped.

        Both belong to one event loop, and the next batch may run on another.
        """
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if not self._users:
                self._gates.clear()
                await self._client.close()

    async def call(
        self,
        operation: Operation,
        arguments: dict[str, Any],
        key: str | None,
        ticket: wire.Leased,
        window: Window,
    ) -> Reply:
        """Make one attempt at an operation, within the window. Any failure becomes a `Reply`."""
        try:
            gate, call = self._route(operation, arguments, key, ticket)
            answer = await self._gates[gate].through(call, operation.timeout, window)
            return Reply("ok", results.checked(operation, answer))
        except Postponed:
            detail = "Not tried: too little of the lease was left, so the next pass makes it."
            return Reply("failed", code="postponed", detail=detail, postponed=True)
        except DeclaredError as error:
            if error.code in operation.errors:
                return Reply("error", code=error.code, detail=str(error.detail))
            detail = f"{operation.name} raised {error.code!r}, which it does not declare."
            return Reply("failed", code="undeclared_error", detail=detail, permanent=True)
        except Failure as error:
            wait = error.retry_after and min(MAX_RETRY_AFTER_SECONDS, max(0.0, error.retry_after))
            return Reply("failed", None, error.code, str(error.detail), wait, error.permanent)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            # Log where the exception was raised, but not its message, which may quote a secret.
            kind, frames = type(error).__name__, traceback.format_tb(error.__traceback__)
            logger.error("%s raised %s at\n%s", operation.name, kind, "".join(frames).rstrip())
            detail = f"{operation.name} raised {kind}. The worker's log says where."
            return Reply("failed", code="exception", detail=detail)

    def _route(
        self, operation: Operation, arguments: dict[str, Any], key: str | None, ticket: wire.Leased
    ) -> tuple[str, Callable[[], Awaitable[Any]]]:
        """The name of the gate that a call must pass, and a function that makes the call."""
        if operation.name == DELIVER and key:
            envelope = msgspec.convert(ticket.context["delivery"], Envelope)
            gate = f"destination {envelope.destination}"
            if envelope.kind == "webhook":
                return gate, partial(webhooks.send, self._client, envelope, key)
            from handlers.outside import mail  # Imported late, as most workers send no mail.

            return gate, partial(mail.send, envelope, key)
        if spec := operation.http:
            call = partial(http.call, self._client, operation, spec, arguments, key)
            return f"service {spec.service}", call
        # The function gets a copy of the arguments, since the pass's record holds the originals.
        given = {field.name: deepcopy(arguments.get(field.name)) for field in operation.arguments}
        attempt = functions.Attempt(given, key, ticket.id)
        return f"function {operation.name}", partial(functions.call, operation.name, attempt)
