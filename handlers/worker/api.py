"""The worker's client of the handler API.

It never repeats a request by itself, since one that got no answer may still have been carried out.
"""

import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

import msgspec

from handlers import wire
from handlers.record import Answer
from handlers.timetables import Timetable

Transport = Callable[[str, str, bytes | None], Awaitable[tuple[int, bytes]]]
"""Sends one request, given its method, its path under `/api/v1/handler/` and its JSON body.

It returns the response's status and body, and may raise.
"""

T = TypeVar("T")


class ApiError(Exception):
    """A request to the handler API failed as a whole.

    `code` is `transport`, `auth`, `bad_answer`, or the code of the backend's `Problem`.
    """

    def __init__(self, code: str, detail: str, status: int | None = None) -> None:
        super().__init__(f"{code}: {detail}")
        self.code = code
        self.detail = detail
        self.status = status
        """The HTTP status, only when the backend itself gave the answer."""

    @property
    def is_outage(self) -> bool:
        """Whether the backend or its database is down, so that the request may work later."""
        return self.code == "transport" or self.status == 503


class HandlerApi:
    """One method for each route of the handler API. All but `act` raise `ApiError`."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def schedule(self, request: wire.ScheduleRequest) -> wire.Schedule:
        return _decode(await self._call("POST", "schedule/", request), wire.Schedule)

    async def claim(self, request: wire.ClaimRequest) -> wire.Claim:
        return _decode(await self._call("POST", "claims/", request), wire.Claim)

    async def version(self, version: int) -> wire.Version:
        return _decode(await self._call("GET", f"versions/{version}/"), wire.Version)

    async def calendar(self, edition: int) -> Timetable:
        return _decode(await self._call("GET", f"calendars/{edition}/"), Timetable)

    async def report(self, request: wire.Reports) -> None:
        await self._call("POST", "reports/", request, expect=204)

    async def turns(self, request: wire.Turns) -> list[wire.Turn]:
        answers = _decode(await self._call("POST", "turns/", request), wire.TurnAnswers).answers
        if len(answers) != len(request.messages):
            raise ApiError("bad_answer", "The answers are not as many as the messages.")
        return answers

    async def act(self, request: wire.Actions) -> list[Answer]:
        """Call actions, and return an answer for each. A failed request becomes their answers."""
        asked = len(request.actions)
        try:
            answers = _read_answers(await self._call("POST", "actions/", request))
            if len(answers) != asked:
                raise ApiError("bad_answer", f"{len(answers)} answers came for {asked} actions.")
        except ApiError as error:
            if (error.status, error.code) == (404, "stale"):
                return [Answer("stale") for _ in range(asked)]
            return [Answer("error", error.code, error.detail) for _ in range(asked)]
        return answers

    async def _call(
        self, method: str, path: str, request: msgspec.Struct | None = None, expect: int = 200
    ) -> bytes:
        body = None if request is None else msgspec.json.encode(request)
        try:
            status, answer = await self._transport(method, path, body)
        except Exception as error:
            # Not its repr, in which an HTTP client may show the request's headers.
            cause = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise ApiError("transport", f"{method} {path} got no answer ({cause}).") from error
        if status == expect:
            return answer
        try:
            problem = msgspec.json.decode(answer, type=wire.Problem)
        except (ValueError, RecursionError):
            code = "transport" if status >= 500 else "bad_answer"
            detail = f"{method} {path} got HTTP {status}, with no answer of the handler API."
            raise ApiError(code, detail) from None
        raise ApiError("auth" if status == 401 else problem.code, problem.detail, status)


class _UnreadAnswers(msgspec.Struct):
    answers: list[msgspec.Raw]


def _read_answers(body: bytes) -> list[Answer]:
    """The answers to actions. One that this worker cannot read is an error for its ticket alone."""
    with contextlib.suppress(ApiError):
        return _decode(body, wire.Answers).answers
    answers = []
    for each in _decode(body, _UnreadAnswers).answers:
        try:
            answers.append(_decode(bytes(each), Answer))
        except ApiError as error:
            answers.append(Answer("error", error.code, error.detail))
    return answers


def _decode(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (ValueError, RecursionError) as error:
        detail = f"The answer cannot be read ({error}). This worker may be too old for the backend."
        raise ApiError("bad_answer", detail) from None
