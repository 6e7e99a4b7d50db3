"""Stand-ins for other people's services, and the lists of what handlers asked of them.

A fake replaces only the last step of a call, in which it would leave the process. Keys, limits,
retries and the check of the answer are the worker's own.
"""

import inspect
import math
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any

from asgiref.sync import sync_to_async

from blocks.contract import Operation
from blocks.renames import names_of
from handlers import wire
from handlers.outside import DeclaredError, Failure, http, mail, results
from handlers.outside.calls import Caller, Route
from handlers.outside.deliveries import DELIVER, envelope_in
from handlers.outside.errors import NotTried
from tickets.declaring import registry
from tickets.errors import TicketError, require_known


@dataclass(frozen=True)
class OutsideCall:
    """One attempt at an operation."""

    operation: str
    arguments: dict[str, Any]
    """Each declared argument as a JSON value, or None if it was left out."""
    key: str | None
    """The idempotency key, if the operation declares one."""
    ticket: int
    attempt: int
    """Counts from 1 among the ticket's calls of this operation that have this key."""


@dataclass(frozen=True)
class SentMessage:
    """A webhook or a mail that its destination has accepted."""

    message: str
    destination: str
    kind: str
    data: dict[str, Any]
    """The message's fields, with the secret ones."""
    ticket: int
    """The id of the ticket that sent it."""
    key: str


@dataclass
class Fake:
    """How an operation answers. The fields are the arguments of `Kit.fake`."""

    result: Any = None
    error: str | None = None
    failure: str | Failure | None = None
    times: float = math.inf

    async def answer(self, operation: Operation, call: OutsideCall) -> Any:
        if self.error is not None:
            raise DeclaredError(self.error, "The test kit gave this error.")
        if isinstance(self.failure, str):
            raise Failure("The test kit made this call fail.", code=self.failure)
        if self.failure:
            raise self.failure
        answer = self.result
        try:
            if inspect.iscoroutinefunction(answer):
                answer = await answer(call)
            elif callable(answer):  # On the test's own thread, where it may use the database.
                answer = await sync_to_async(answer)(call)
        except DeclaredError as error:
            require_known("error", [error.code], operation.errors)
            raise
        _check_result(operation, answer)
        return answer


class FakingCaller(Caller):
    """Lists the calls and deliveries of a worker, and answers those that are faked."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[OutsideCall] = []
        self.sent: list[SentMessage] = []
        self._fakes: dict[str, list[Fake]] = defaultdict(list)
        self._attempts: Counter[tuple[str, int, str | None]] = Counter()
        self._sent_keys: set[str] = set()
        self._mistakes: list[BaseException] = []

    def add(self, name: str, fake: Fake) -> None:
        """Check a fake against its operation, and put it after those that have `times` left."""
        if sum(each is not None for each in (fake.result, fake.error, fake.failure)) > 1:
            raise TypeError("Give a fake only one of result, error and failure.")
        if not isinstance(fake.failure, str | Failure | None):
            raise TypeError('A failure is a code, such as "http_503", or a Failure.')
        if fake.times != math.inf and not (isinstance(fake.times, int) and fake.times > 0):
            raise ValueError("times must be a whole number, from 1.")
        name = _present_name(name)
        _check_declared(name, fake)
        limited = [each for each in self._fakes[name] if each.times != math.inf]
        lasting = [each for each in self._fakes[name] if each.times == math.inf]
        self._fakes[name] = [*limited, fake, *(lasting if fake.times != math.inf else ())]

    def raise_mistake(self) -> None:
        """Raise what went wrong in a fake's function. A worker would only log it and retry."""
        mistakes, self._mistakes = self._mistakes, []
        if mistakes:
            raise mistakes[0]

    def route(
        self, operation: Operation, arguments: dict[str, Any], key: str | None, ticket: wire.Leased
    ) -> Route:
        real = super().route(operation, arguments, key, ticket)
        given = {field.name: deepcopy(arguments.get(field.name)) for field in operation.arguments}
        if operation.name == DELIVER and key:
            make = partial(self._deliver, real, operation, key, ticket)
        else:
            make = partial(self._call, real, operation, given, key, ticket.id)
        return real._replace(make=make)

    async def _call(
        self, real: Route, operation: Operation, given: dict[str, Any], key: str | None, ticket: int
    ) -> Any:
        if operation.http:
            http.fill_path(operation.http.path, given)  # A real call refuses these arguments too.
        call = self._next_attempt(operation, given, key, ticket)
        self.calls.append(call)
        try:
            return await self._answer(operation, call, real.make)
        except NotTried:
            self.calls[:] = [each for each in self.calls if each is not call]
            self._attempts[operation.name, ticket, key] -= 1
            raise

    async def _deliver(
        self, real: Route, operation: Operation, key: str, ticket: wire.Leased
    ) -> None:
        envelope = envelope_in(ticket.context)
        if envelope.kind == "mail":
            mail.recipient_of(envelope)  # No server would be asked to take a malformed address.
        sender, data = envelope.sender["id"], deepcopy(envelope.data)
        has_server = real.variables and real.variables.get("URL")
        call = self._next_attempt(operation, data, key, sender)
        await self._answer(operation, call, real.make if has_server else _accept)
        if key not in self._sent_keys:  # A delivery whose report was lost is made again.
            self._sent_keys.add(key)
            sent = SentMessage(
                envelope.message, envelope.destination, envelope.kind, data, sender, key
            )
            self.sent.append(sent)

    def _next_attempt(
        self, operation: Operation, arguments: dict[str, Any], key: str | None, ticket: int
    ) -> OutsideCall:
        series = (operation.name, ticket, key)
        self._attempts[series] += 1
        return OutsideCall(operation.name, arguments, key, ticket, self._attempts[series])

    async def _answer(
        self, operation: Operation, call: OutsideCall, unfaked: Callable[[], Awaitable[Any]]
    ) -> Any:
        if not (fakes := self._fakes[operation.name]):
            return await unfaked()
        fake = fakes[0]
        fake.times -= 1
        if not fake.times:
            del fakes[0]
        try:
            return await fake.answer(operation, call)
        except (DeclaredError, Failure):
            raise
        except Exception as error:
            self._mistakes.append(error)
            raise


async def _accept() -> None:
    """Stands in for a destination that has no address."""


def _present_name(name: str) -> str:
    declared = [each for kind in registry.contract().types for each in kind.operations]
    matches = [each.name for each in declared if name in names_of(each)]
    return name if name in matches or not matches else matches[0]


def _check_declared(name: str, fake: Fake) -> None:
    """Raise `TicketError` unless a fake suits some type's operation of this name."""
    declared = [each for kind in registry.contract().types for each in kind.operations]
    require_known("operation", [name], sorted({each.name for each in declared}))
    objections = []
    for operation in (each for each in declared if each.name == name):
        try:
            if fake.error is not None:
                require_known("error", [fake.error], operation.errors)
            elif fake.failure is None and not callable(fake.result):
                _check_result(operation, fake.result)
            return
        except TicketError as objection:
            objections.append(objection)
    raise objections[0]


def _check_result(operation: Operation, answer: Any) -> None:
    """Raise `TicketError` for a result that a worker would refuse, or that has a misspelt name.

    Other undeclared keys are allowed, since a real answer has them too.
    """
    answer = {} if answer is None else answer
    given, declared = _paths(answer), [field.name for field in operation.result]
    missing = [name for name in declared if name not in given]
    for path in given:
        if not any(f"{name}.".startswith(f"{path}.") for name in declared):
            last = path.rpartition(".")[2]
            parent = path.removesuffix(last)
            beside = {m.removeprefix(parent).split(".")[0] for m in missing if m.startswith(parent)}
            if close := get_close_matches(last, beside, 1, cutoff=0.75):
                meant = parent + close[0]
                detail = f"{operation.name} has no result {path!r}. Did you mean {meant!r}?"
                raise TicketError("bad_result", detail)
    try:
        results.checked(operation, answer)
    except Failure as refusal:
        detail = f"The result does not suit {operation.name}. {refusal.detail}"
        raise TicketError("bad_result", detail) from None


def _paths(value: Any, prefix: str = "") -> list[str]:
    """The dotted path of each key in a JSON value, at any depth."""
    items = value.items() if isinstance(value, dict) else ()
    return [
        path
        for name, inner in items
        for path in (f"{prefix}{name}", *_paths(inner, f"{prefix}{name}."))
    ]
