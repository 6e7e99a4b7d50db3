"""Asking the backend for turns at services, for the passes of one batch.

`tickets.engine.lines` is the other side.
"""

import asyncio
import itertools
from functools import partial
from typing import Any

from handlers import wire
from handlers.outside.errors import NotTried
from handlers.worker.api import ApiError, HandlerApi
from handlers.worker.bundling import Bundler, pack


class BatchTurns:
    """The `Turns` of one claim. That protocol says what each method does."""

    def __init__(self, api: HandlerApi, claim: wire.Claim, tasks: asyncio.TaskGroup) -> None:
        self._claim = claim
        self._numbers = itertools.count()
        # One request at a time, so that a call's end is known before its pass's next call asks.
        self._messages: Bundler[asyncio.Future[wire.Turn | ApiError]] = Bundler(
            tasks, partial(_send, api, claim), one_at_a_time=True
        )

    def is_held_up(self, line: str) -> bool:
        return line in self._claim.held_up

    async def ask(self, line: str, limits: wire.Limits, ticket: int, timeout: float) -> str | None:
        call = f"{self._claim.lease}.{next(self._numbers)}"
        turn = await self._tell(wire.TurnWanted(line, call, ticket, timeout, limits))
        if isinstance(turn, ApiError):
            raise NotTried(turn.code, f"Asking for a turn at {line} failed. {turn.detail}")
        if not turn.given:
            return None
        return call if turn.tell_end else ""

    def end(self, line: str, call: str) -> None:
        # The pass need not wait for this. If it is lost, the place is freed at the call's timeout.
        if call:
            self._tell(wire.CallEnded(line, call))

    async def pause(self, line: str, call: str, seconds: float | None) -> bool:
        ended = wire.CallEnded(line, call, pause=True, retry_after=seconds)
        return not isinstance(await self._tell(ended), ApiError)

    def _tell(
        self, message: wire.TurnWanted | wire.CallEnded
    ) -> asyncio.Future[wire.Turn | ApiError]:
        answer: asyncio.Future[wire.Turn | ApiError] = asyncio.get_running_loop().create_future()
        self._messages.add(pack(message), answer)
        return answer


async def _send(
    api: HandlerApi,
    claim: wire.Claim,
    messages: list[Any],
    futures: list[asyncio.Future[wire.Turn | ApiError]],
) -> None:
    answers: list[Any]
    try:
        answers = await api.turns(wire.Turns(claim.queue, claim.lease, messages))
    except ApiError as error:
        answers = [error] * len(futures)
    for future, answer in zip(futures, answers, strict=True):
        if not future.done():
            future.set_result(answer)
