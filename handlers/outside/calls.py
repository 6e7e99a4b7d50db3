"""One attempt at an outside call, of whatever kind. It always ends in a `Reply`."""

import asyncio
import contextlib
import hashlib
import logging
import math
import traceback
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import msgspec

from blocks.contract import Operation
from blocks.renames import chosen_name, names_of
from handlers import wire
from handlers.outside import functions, http, results, webhooks
from handlers.outside.deliveries import DELIVER, envelope_in
from handlers.outside.errors import DeclaredError, Failure, InLine, NotTried, Postponed
from handlers.outside.gates import Gate, Window
from handlers.outside.settings import Variables
from handlers.record import KEY_STAY, POSTPONED, Reply

logger = logging.getLogger("usher.worker")

TOO_MANY_REQUESTS = "http_429"


def idempotency_key(
    installation: str, ticket: wire.Leased, operation: Operation, part: str
) -> str | None:
    """The key that an outside call carries, or None if its operation declares none.

    `part` is the key given in the block. Other systems remember these keys, so the way that they
    are made may never change.
    """
    if operation.key is None:
        return None
    stay = None
    if operation.key == "stay":
        stay = (ticket.context.get("stay_memory") or {}).get(KEY_STAY, {}).get("stay", ticket.stay)
    named = msgspec.json.encode([installation, ticket.id, stay, chosen_name(operation, True), part])
    return str(uuid.UUID(bytes=hashlib.sha256(named).digest()[:16], version=4))


class Turns(Protocol):
    """How a call keeps to the limits and pauses that all workers share."""

    def is_held_up(self, line: str) -> bool:
        """Whether the line was paused, or had tickets waiting, when the batch was claimed."""

    async def ask(self, line: str, limits: wire.Limits, ticket: int, timeout: float) -> str | None:
        """Ask for a turn. Returns None if there is none, and otherwise what to give to `end` or
        `pause`. Raises `NotTried` if no answer can be had."""

    def end(self, line: str, call: str) -> None:
        """Tell that a call has ended."""

    async def pause(self, line: str, call: str, seconds: float | None) -> bool:
        """Tell that a call has ended with a request to slow down. Returns whether that was told."""


@dataclass(frozen=True)
class Allowance:
    """What the calls of one batch may use: the time in its lease, and its turns."""

    window: Window
    turns: Turns


class Route(NamedTuple):
    """Where a call goes, and a function that makes it."""

    line: str
    make: Callable[[], Awaitable[Any]]
    variables: Variables | None = None
    """Those of its service or destination. A Python function has none, and so takes no turns."""


class Caller:
    """Makes the outside calls of one process."""

    def __init__(self, *, one_loop: bool = False) -> None:
        """With `one_loop`, all batches run on one event loop, which lasts as long as the process.
        A batch then finds the connections of the one before, and saves their handshakes."""
        self._one_loop = one_loop
        self._client = http.Client()
        self._gates: dict[str, Gate] = defaultdict(Gate)
        self._objected_at: dict[str, float] = {}
        """When each service last asked this process to slow down, on the event loop's clock."""
        self._users = 0

    @contextlib.asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        """Wrap a batch's calls. Connections and gates belong to one event loop. So if the next
        batch may run on another, they are dropped when the last batch leaves.
        """
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if not (self._users or self._one_loop):
                self._gates.clear()
                self._objected_at.clear()
                await self._client.close()

    async def call(
        self,
        operation: Operation,
        arguments: dict[str, Any],
        key: str | None,
        ticket: wire.Leased,
        allowance: Allowance,
        *,
        first: bool = True,
    ) -> Reply:
        """Make one attempt at an operation, or say why not. `first` marks a pass's first call."""
        try:
            route = self.route(operation, arguments, key, ticket)
            gate = self._gates[route.line]
            at_best = first and not gate.is_full
            last_start = allowance.window.last_start(operation.timeout, at_best=at_best)
            await gate.enter(last_start)
            try:
                return await self._in_turn(operation, route, ticket.id, allowance, last_start)
            finally:
                gate.leave()
        except Postponed:
            detail = "Not tried: too little of the lease was left, so the next pass makes it."
            return Reply("failed", code=POSTPONED, detail=detail, postponed=True)
        except InLine:
            return Reply("failed", code=POSTPONED, postponed=True, line=route.line)
        except NotTried as error:
            return Reply("failed", code=error.code, detail=error.detail, postponed=True)

    async def _in_turn(
        self,
        operation: Operation,
        route: Route,
        ticket: int,
        allowance: Allowance,
        last_start: float,
    ) -> Reply:
        """Get a turn if the service needs one, make the attempt, and tell how it ended."""
        window, turns, line = allowance.window, allowance.turns, route.line
        now = asyncio.get_running_loop().time
        turn: str | None = ""
        if now() > last_start:
            raise Postponed
        if route.variables:
            limits = route.variables.limits()
            objected = self._objected_at.get(line, -math.inf) >= window.start
            if limits != wire.Limits() or objected or turns.is_held_up(line):
                longest = min(operation.timeout, window.end - now(), wire.LONGEST_WAIT_SECONDS)
                # The pass may hold answers, which a silent backend must not keep from its report.
                try:
                    async with asyncio.timeout_at(last_start):
                        turn = await turns.ask(line, limits, ticket, max(longest, 0))
                except TimeoutError:
                    raise Postponed from None
        if turn is None:
            raise InLine
        try:
            if now() > last_start:  # The backend was slow to answer.
                raise Postponed
            reply = await _attempt(operation, route, min(operation.timeout, window.end - now()))
        except (Postponed, NotTried):
            turns.end(line, turn)
            raise
        if not (route.variables and _asks_to_slow_down(reply)):
            turns.end(line, turn)
            return reply
        self._objected_at[line] = now()
        try:
            async with asyncio.timeout_at(window.end):
                told = await turns.pause(line, turn, reply.retry_after)
        except TimeoutError:
            told = True  # The message is still on its way, and the report cannot wait for it.
        if told and reply.code == TOO_MANY_REQUESTS:
            reply.line = line
        return reply

    def route(
        self, operation: Operation, arguments: dict[str, Any], key: str | None, ticket: wire.Leased
    ) -> Route:
        """Where a call goes. The test kit overrides this, to list calls and to fake them."""
        if operation.name == DELIVER and key:
            envelope = envelope_in(ticket.context)
            line = wire.line_name("destination", envelope.destination)
            variables = Variables("DESTINATION", envelope.destination)
            if envelope.kind == "webhook":
                return Route(line, partial(webhooks.send, self._client, envelope, key), variables)
            from handlers.outside import mail  # Imported late, as most workers send no mail.

            return Route(line, partial(mail.send, envelope, key), variables)
        if spec := operation.http:
            make = partial(http.call, self._client, operation, spec, arguments, key)
            line = wire.line_name("service", spec.service)
            return Route(line, make, Variables("SERVICE", spec.service))
        # The function gets a copy of the arguments, since the pass's record holds the originals.
        # It may be older or newer than the backend, so it gets each under every name.
        fields = operation.arguments
        given = {name: deepcopy(arguments.get(f.name)) for f in fields for name in names_of(f)}
        attempt = functions.Attempt(given, key, ticket.id)
        return Route(
            f"function {operation.name}",
            partial(functions.call, operation.name, attempt, operation.was or ()),
        )


def _asks_to_slow_down(reply: Reply) -> bool:
    # With a 404 and its like, or with a 409, a `Retry-After` is about that one request.
    asked = reply.retry_after is not None and not reply.permanent and reply.code != "http_409"
    return reply.result == "failed" and (asked or reply.code == TOO_MANY_REQUESTS)


async def _attempt(operation: Operation, route: Route, seconds: float) -> Reply:
    """Make the call, for this long at most. Whatever happens but `NotTried` becomes a `Reply`."""
    limit = asyncio.timeout(seconds)
    try:
        async with limit:
            answer = await route.make()
        return Reply("ok", results.checked(operation, answer))
    except NotTried:
        raise
    except DeclaredError as error:
        if error.code in operation.errors:
            return Reply("error", code=error.code, detail=str(error.detail))
        detail = f"{operation.name} raised {error.code!r}, which it does not declare."
        return Reply("failed", code="undeclared_error", detail=detail, permanent=True)
    except Failure as error:
        wait = error.retry_after and min(wire.LONGEST_WAIT_SECONDS, max(0.0, error.retry_after))
        return Reply("failed", None, error.code, str(error.detail), wait, error.permanent)
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if limit.expired():
            return Reply("failed", code="timeout", detail=f"No answer came in {seconds:.3g} s.")
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        # Log where the exception was raised, but not its message, which may quote a secret.
        kind, frames = type(error).__name__, traceback.format_tb(error.__traceback__)
        logger.error("%s raised %s at\n%s", operation.name, kind, "".join(frames).rstrip())
        detail = f"{operation.name} raised {kind}. The worker's log says where."
        return Reply("failed", code="exception", detail=detail)
