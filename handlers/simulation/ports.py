"""Ports for simulated passes. They answer from a script or a recording, and call nothing."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from blocks.contract import TicketType
from handlers.record import Acted, Answer, Called, Effects, Port, Reply, Step

NOT_RECORDED = "not_recorded"

Given = TypeVar("Given", Answer, Reply)


class Script(Struct, tag="script"):
    """The answer to each action and outside call, by name. One that is left out succeeds.

    A list has the answers for the first time in the pass, the second and so on. Its last repeats.
    """

    answers: dict[str, Answer | list[Answer]] = {}
    replies: dict[str, Reply | list[Reply]] = {}

    def port(self, ticket_type: TicketType) -> Port:
        return _Scripted(self, ticket_type)


class Recording(Struct, tag="recording"):
    """The steps of a real pass, as answers. Anything else that is asked fails as `NOT_RECORDED`."""

    steps: list[Step] = []

    def port(self, ticket_type: TicketType) -> Port:
        return _Recorded(self.steps)


class EffectsCollector:
    """Wraps a port, and collects the effects that each successful action would have committed."""

    def __init__(self, port: Port) -> None:
        self._port = port
        self.committed: list[Effects] = []

    async def act(
        self, action: str, arguments: dict[str, Any], effects: Effects | None = None
    ) -> Answer:
        answer = await self._port.act(action, arguments, effects)
        if effects and answer.result == "ok":
            self.committed.append(effects)
        return answer

    async def call(self, operation: str, arguments: dict[str, Any], key: str) -> Reply:
        return await self._port.call(operation, arguments, key)


class _Scripted:
    """The port of a `Script`."""

    def __init__(self, script: Script, ticket_type: TicketType) -> None:
        self._answers = {name: _in_turn(each) for name, each in script.answers.items() if each}
        self._replies = {name: _in_turn(each) for name, each in script.replies.items() if each}
        self._targets = {action.name: action.target for action in ticket_type.actions}

    async def act(
        self, action: str, arguments: dict[str, Any], effects: Effects | None = None
    ) -> Answer:
        answer = next(self._answers[action]) if action in self._answers else Answer("ok")
        return replace(answer, moved_to=self._targets[action] if answer.result == "ok" else None)

    async def call(self, operation: str, arguments: dict[str, Any], key: str) -> Reply:
        return next(self._replies[operation]) if operation in self._replies else Reply("ok")


def _in_turn(given: Given | list[Given]) -> Iterator[Given]:
    return chain(given, repeat(given[-1])) if isinstance(given, list) else repeat(given)


class _Recorded:
    """The port of a `Recording`. Each action and operation gives its answers in their order."""

    def __init__(self, steps: list[Step]) -> None:
        self._answers: dict[str, deque[Answer]] = {}
        self._replies: dict[str, deque[Reply]] = {}
        for step in steps:
            if isinstance(step, Acted):
                self._answers.setdefault(step.action, deque()).append(step.answer)
            elif isinstance(step, Called):
                self._replies.setdefault(step.operation, deque()).append(step.reply)

    async def act(
        self, action: str, arguments: dict[str, Any], effects: Effects | None = None
    ) -> Answer:
        if answers := self._answers.get(action):
            return answers.popleft()
        return Answer("error", NOT_RECORDED, "The recorded pass did not call this action.")

    async def call(self, operation: str, arguments: dict[str, Any], key: str) -> Reply:
        if replies := self._replies.get(operation):
            return replies.popleft()
        detail = "The recorded pass did not make this call."
        return Reply("failed", code=NOT_RECORDED, detail=detail, permanent=True)
