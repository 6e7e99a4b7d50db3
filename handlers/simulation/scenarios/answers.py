"""The answers that an action or a call can get. The search tries each, and try-it offers each."""

from blocks.contract import Action, Operation
from handlers.simulation.scenarios.questions import Answer

PAUSED = "paused"
"""The engine's own refusal, which any action can get."""


def refusals_of(action: Action) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*action.refusals, PAUSED)))


def answers_to(operation: Operation) -> list[Answer]:
    errors = (Answer("error", code) for code in operation.errors)
    retry = [Answer("retry")] if operation.retries else []
    return [Answer("ok"), *errors, *retry, Answer("failed")]
